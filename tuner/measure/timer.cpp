#include "tuner/measure/timer.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/statistics.hpp"
#include "device/range.hpp"

namespace ft {
namespace {

constexpr std::int64_t kWorkingSet = 256'000'000;
constexpr std::int64_t kCpuCopyShare = 1 << 18;

void copy_task(const KernelArguments& arguments, std::int64_t index) {
  const std::int64_t at = index * kCpuCopyShare;
  std::memcpy(static_cast<char*>(arguments.target) + at, static_cast<const char*>(arguments.source) + at,
              std::min(kCpuCopyShare, *static_cast<const std::int64_t*>(arguments.parameters) - at));
}

Launch copy_launch(DeviceKind kind, std::int64_t bytes) {
  if (kind == DeviceKind::cpu) return {CpuCall{copy_task, ceil_div(bytes, kCpuCopyShare)}, bytes_of(bytes)};
  constexpr int kPerThread = 2;
  constexpr std::int64_t kThreads = 256;
  const std::int64_t vectors = ceil_div(bytes, 16);
  return {GpuCall{.kernel = {"firtune_copy", "tuner/measure/copy_kernel.cuh", {{"kPerThread", kPerThread}}},
                  .grid = {ceil_div(vectors, kThreads * kPerThread)},
                  .block = {kThreads}},
          bytes_of(vectors)};
}

// Where a tensor's first element goes if its memory starts at `start` or just after.
std::int64_t place(const Tensor& tensor, std::int64_t start) {
  return round_up(start - tensor.lowest() * size_of(tensor.dtype), 256) + tensor.alignment % kFullAlignment;
}

std::int64_t end_of(const Tensor& tensor, std::int64_t first) {
  return first + (tensor.lowest() + tensor.span()) * size_of(tensor.dtype);
}

}  // namespace

Timer::Sets::Sets(const Problem& problem)
    : input_at{place(problem.input, 0)},
      output_at{place(problem.output, end_of(problem.input, input_at))},
      copy_bytes{problem.bytes() / 2},
      stride{std::max(round_up(end_of(problem.output, output_at), 256), 2 * round_up(copy_bytes, 256))},
      count{static_cast<int>(std::clamp<std::int64_t>(ceil_div(kWorkingSet, stride), 2, 512))} {}

std::int64_t Timer::bytes_for(const Problem& problem) {
  const Sets sets{problem};
  return sets.count * sets.stride;
}

Timer::Timer(Device& device, const Checker& checker)
    : device_{device},
      checker_{checker},
      sets_{checker.problem()},
      memory_{device.allocate(sets_.count * sets_.stride)},
      copy_{device.load({.launches = {copy_launch(device.info().identity.kind, sets_.copy_bytes)}})} {
  device.fill(memory_.get(), 0x3C00, sets_.count * sets_.stride);  // an ordinary number in every type
  const Tensor& input = checker_.problem().input;
  const std::int64_t lowest = input.lowest() * size_of(input.dtype);
  for (int i = 0; i < sets_.count; ++i) {
    device_.copy(set(i) + sets_.input_at + lowest, checker_.input().data() + lowest,
                 input.span() * size_of(input.dtype));
  }
}

Buffer Timer::workspace_for(const Plan& plan) const {
  require_free(device_, plan.workspace_bytes());
  return plan.workspace_bytes() > 0 ? device_.allocate(plan.workspace_bytes()) : nullptr;
}

void Timer::run(const Plan& plan, int call, void* workspace) const {
  std::byte* const start = set(call % sets_.count);
  plan.run({start + sets_.input_at, checker_.filter(), start + sets_.output_at, workspace, device_.stream()});
}

Replay Timer::named(Replay replay, std::string_view config, Buffer workspace) const {
  return [replay = std::move(replay), workspace = std::move(workspace),
          name = range_name("time", checker_.problem(), config)](int count) {
    const Range range{name};
    return replay(count);
  };
}

Replay Timer::replay_of(const Plan& plan) {
  const Buffer workspace = workspace_for(plan);
  const auto call = [this, &plan, scratch = workspace.get()](int i) { run(plan, i, scratch); };
  return named(device_.record(sets_.count, call), plan.label(), workspace);
}

// The copy overwrites part of a large input with its other part: random values still.
Replay Timer::replay_of_floor() {
  const auto call = [this](int i) {
    copy_->run(
        {.input = set(i), .output = set(i) + round_up(sets_.copy_bytes, 256), .stream = device_.stream()});
  };
  return named(device_.record(sets_.count, call), "floor", nullptr);
}

void Timer::settle(const Replay& replay) {
  using Clock = std::chrono::steady_clock;
  const Clock::time_point start = Clock::now();
  const auto elapsed = [&](int milliseconds) {
    return Clock::now() - start > std::chrono::milliseconds{milliseconds};
  };
  for (double before = 0; !elapsed(200);) {
    const double now = median(replay(3));
    if (elapsed(20) && std::abs(now - before) <= 0.02 * now) return;
    before = now;
  }
}

double Timer::microseconds(const Replay& replay, double cutoff_us) {
  const double first = replay(1).front() * 1e6;
  // Calls that take many milliseconds are steady, and seven of them would use up a budget.
  constexpr double kEnoughUs = 40'000;
  const auto more = static_cast<int>(std::min(kEnoughUs / first, 7.0));
  return first > cutoff_us || more == 0 ? first : median(replay(more)) * 1e6;
}

}  // namespace ft
