// The toy's families.

#include "tests/toy/toy.cuh"
#include "tests/toy/toy.hpp"

namespace ft {
namespace {

template <class T, class Bias>
void toy_task(const KernelArguments& a, std::int64_t channel) {
  const auto& p = a.params<ToyParams>();
  a.pointer<float>(Toy::kTotal)[channel * p.total_stride] =
      toy_items(a.pointer<const T>(Toy::kInput), a.pointer<const Bias>(Toy::kBias),
                a.pointer<T>(Toy::kOutput), a.pointer<unsigned char>(Toy::kMask), p, channel, 0, 1);
}

ToyParams toy_params(const Problem& problem, ToyFault fault) {
  ToyParams params{.sizes = {1, 1, 1, 1, 1},
                   .total_stride = problem.output(2).strides[0],
                   .gain = static_cast<float>(problem.as<Toy>().gain),
                   .fault = fault};
  std::ranges::copy(problem.input().sizes, params.sizes);
  std::ranges::copy(problem.input().strides, params.input_strides);
  std::ranges::copy(problem.output(0).strides, params.output_strides);
  std::ranges::copy(problem.output(1).strides, params.mask_strides);
  return params;
}

Recipe toy_recipe(const Problem& problem, const Parameters& values, DeviceKind device, ToyFault fault) {
  const DType bias = problem.as<Toy>().has_bias ? problem.input(1).dtype : DType::float32;
  const std::int64_t channels = problem.input().channels();
  constexpr std::array kTasks{toy_task<float, float>, toy_task<float, Half>, toy_task<Half, float>,
                              toy_task<Half, Half>};
  Launch launch{.call = CpuCall{kTasks.at(2 * (problem.dtype() == DType::float16) + (bias == DType::float16)),
                                channels},
                .arguments = {Binding::input(0), Binding::input(1), Binding::output(0), Binding::output(1),
                              Binding::output(2)},
                .parameters = bytes_of(toy_params(problem, fault))};
  if (device == DeviceKind::cuda) {
    const std::int64_t threads = values.at("block_x");
    launch.call = GpuCall{
        .kernel = {"toy_by_channel",
                   "tests/toy/by_channel.cuh",
                   {{"kType", static_cast<int>(problem.dtype())}, {"kBiasType", static_cast<int>(bias)}}},
        .grid = {channels},
        .block = {threads},
        .shared_bytes = 4 * threads};
  }
  return {.launches = {launch}};
}

Family planted_family(const char* name, DeviceKind device, ToyFault fault) {
  const auto space = [device](const Problem&, const DeviceInfo&) {
    Space result;
    if (device == DeviceKind::cuda) result.axis("block_x", {32, 64}, 32);
    return result;
  };
  return {.name = name,
          .operators = {"toy"},
          .device = device,
          .sources = {"tests/toy/toy.cuh"},
          .space = space,
          .lower = [=](const Problem& problem, const Parameters& values, const DeviceInfo&) {
            return toy_recipe(problem, values, device, fault);
          }};
}

}  // namespace

std::vector<Family> toy_families() {
  std::vector<Family> families;
  for (const DeviceKind device : {DeviceKind::cpu, DeviceKind::cuda}) {
    families.insert(families.end(), {planted_family("by_channel", device, kNoToyFault),
                                     planted_family("fault_bias", device, kBiasOfALaterChannel),
                                     planted_family("fault_output", device, kOneOutputOff),
                                     planted_family("fault_mask", device, kOneMaskOff),
                                     planted_family("fault_set_mask", device, kSetMaskUnwritten),
                                     planted_family("fault_clear_mask", device, kClearMaskUnwritten),
                                     planted_family("fault_past_mask", device, kMaskPastTheEnd),
                                     planted_family("fault_total", device, kTotalWithoutLastSample)});
  }
  return families;
}

}  // namespace ft
