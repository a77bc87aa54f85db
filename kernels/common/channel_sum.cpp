#include "kernels/common/channel_sum.hpp"

#include <array>

#include "kernels/common/dispatch.hpp"
#include "kernels/common/views.hpp"

namespace ft {
namespace {

constexpr i64 kChannelsPerTask = 64;

template <class Sum, class Target>
void add_up(const KernelArguments& arguments, std::int64_t task) {
  const auto [outer, channels, inner] = arguments.params<ChannelSums>();
  const i64 first = task * kChannelsPerTask;
  const i64 count = std::min(kChannelsPerTask, channels - first);
  std::array<double, kChannelsPerTask> totals{};
  for (i64 row = 0; row < outer; ++row) {
    const Sum* partials = arguments.pointer<Sum>(0) + (row * channels + first) * inner;
    for (i64 channel = 0; channel < count; ++channel) {
      for (i64 i = 0; i < inner; ++i) totals[channel] += *partials++;
    }
  }
  for (i64 channel = 0; channel < count; ++channel)
    arguments.pointer<Target>(1)[first + channel] =
        narrow<Target>(static_cast<Accumulator<Target>>(totals[channel]));
}

}  // namespace

Launch gpu_channel_sum(const Problem& problem, const ChannelSums& sums) {
  const DType sum = accumulator(problem.dtype());
  const i64 lanes = sums.inner == 1 ? 8 : 1;  // a whole sector
  const i64 threads = std::clamp<i64>(round_up(ceil_div(sums.outer * sums.inner, 4) * lanes, 32), 32, 1024);
  const GpuCall call{.kernel = {"channel_sum",
                                "kernels/common/channel_sum.cuh",
                                {{"kSumType", static_cast<int>(sum)},
                                 {"kTargetType", static_cast<int>(problem.output(1).dtype)}}},
                     .grid = {std::min(ceil_div(sums.channels, lanes), kMaxInt)},
                     .block = {threads},
                     .shared_bytes = threads * size_of(sum)};
  return {call, {Binding::workspace(), Binding::output(1)}, bytes_of(ChannelSumParams{sums, lanes})};
}

Launch cpu_channel_sum(const Problem& problem, const ChannelSums& sums) {
  const auto task = with_element(problem.output(1).dtype, [&]<class Target>(Target) {
    return problem.dtype() == DType::float64 ? add_up<double, Target> : add_up<float, Target>;
  });
  return {CpuCall{task, ceil_div(sums.channels, kChannelsPerTask)},
          {Binding::workspace(), Binding::output(1)},
          bytes_of(sums)};
}

}  // namespace ft
