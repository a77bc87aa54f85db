#include "tuner/measure/timer.hpp"

#include <algorithm>
#include <chrono>
#include <cmath>

#include "core/arithmetic.hpp"
#include "device/range.hpp"

namespace ft {
namespace {

constexpr std::int64_t kWorkingSet = 256'000'000;
constexpr std::int64_t kCpuCopyShare = 1 << 18;

void copy_task(const KernelArguments& arguments, std::int64_t index) {
  const std::int64_t at = index * kCpuCopyShare;
  std::memcpy(arguments.pointer<char>(1) + at, arguments.pointer<const char>(0) + at,
              std::min(kCpuCopyShare, arguments.params<std::int64_t>() - at));
}

Launch copy_launch(DeviceKind kind, std::int64_t bytes) {
  const std::vector<Binding> arguments{Binding::input(), Binding::output()};
  if (kind == DeviceKind::cpu)
    return {CpuCall{copy_task, ceil_div(bytes, kCpuCopyShare)}, arguments, bytes_of(bytes)};
  constexpr int kPerThread = 2;
  constexpr std::int64_t kThreads = 256;
  const std::int64_t vectors = ceil_div(bytes, 16);
  return {GpuCall{.kernel = {"firtune_copy", "tuner/measure/copy_kernel.cuh", {{"kPerThread", kPerThread}}},
                  .grid = {ceil_div(vectors, kThreads * kPerThread)},
                  .block = {kThreads}},
          arguments, bytes_of(vectors)};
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
    : first_at(problem.operands().size()), copy_bytes{problem.bytes() / 2} {
  std::int64_t end = 0;
  for (std::size_t i = 0; i < first_at.size(); ++i) {
    const std::optional<Tensor>& tensor = problem.operands()[i];
    if (tensor && !problem.op().operands[i].small)
      end = end_of(*tensor, first_at[i].emplace(place(*tensor, end)));
  }
  stride = std::max({round_up(end, 256), 2 * round_up(copy_bytes, 256), std::int64_t{256}});
  count = static_cast<int>(std::clamp<std::int64_t>(ceil_div(kWorkingSet, stride), 2, 512));
}

std::int64_t Timer::bytes_for(const Problem& problem) {
  const Sets sets{problem};
  return sets.count * sets.stride;
}

Timer::Timer(Device& device, Problem problem, Addresses addresses)
    : device_{device},
      problem_{std::move(problem)},
      addresses_{std::move(addresses)},
      sets_{problem_},
      memory_{device.allocate(sets_.count * sets_.stride)},
      copy_{device.load({.launches = {copy_launch(device.info().identity.kind, sets_.copy_bytes)}})} {
  device.fill(memory_.get(), 0x3C00, sets_.count * sets_.stride);  // an ordinary number in every type
  for (int operand = 0; operand < problem_.op().input_count(); ++operand) {
    if (!sets_.first_at[operand]) continue;
    const Tensor& input = problem_.input(operand);
    const std::int64_t lowest = input.lowest() * size_of(input.dtype);
    for (int i = 0; i < sets_.count; ++i) {
      device_.copy(set(i) + *sets_.first_at[operand] + lowest, addresses_(operand) + lowest,
                   input.span() * size_of(input.dtype));
    }
  }
}

Buffer Timer::workspace_for(const Plan& plan) const {
  require_free(device_, plan.workspace_bytes());
  return plan.workspace_bytes() > 0 ? device_.allocate(plan.workspace_bytes()) : nullptr;
}

void Timer::run(const Plan& plan, int call, void* workspace) const {
  std::byte* const start = set(call % sets_.count);
  const auto address = [&](int operand) {
    return sets_.first_at[operand] ? start + *sets_.first_at[operand] : addresses_(operand);
  };
  plan.run(run_arguments(problem_.op(), address, workspace, device_.stream()));
}

Replay Timer::named(Replay replay, std::string_view config, Buffer workspace) const {
  return [replay = std::move(replay), workspace = std::move(workspace),
          name = range_name("time", problem_, config)](int count) {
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
    copy_->run({.inputs = {set(i)},
                .outputs = {set(i) + round_up(sets_.copy_bytes, 256)},
                .stream = device_.stream()});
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
