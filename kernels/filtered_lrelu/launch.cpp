#include "kernels/filtered_lrelu/launch.hpp"

#include <fmt/format.h>

#include <limits>

#include "kernels/common/views.hpp"

namespace ft {
namespace {

static_assert(kPositive == kPositiveBit && kClamped == kClampedBit && kStateRows == 4);

LreluStage stage_of(const Problem& problem, int operand) {
  const auto& op = problem.as<FilteredLrelu>();
  const bool first = operand == FilteredLrelu::kUpFilter;
  const auto factor = static_cast<int>(first ? op.up : op.down);
  const std::optional<Tensor>& filter = problem.operands()[operand];
  if (!filter) return {operand, DType::float32, kNoFilter, factor, 1, 1};
  return {operand,
          filter->dtype,
          filter->rank() == 1 ? kSeparable : kFull,
          factor,
          static_cast<int>(filter->sizes[filter->rank() - 1]),
          static_cast<int>(filter->sizes[0])};
}

template <class Sum>
Gate<Sum> gate_of(const FilteredLrelu& op) {
  return {static_cast<Sum>(op.gain), static_cast<Sum>(op.gain * op.slope),
          static_cast<Sum>(op.clamp.value_or(std::numeric_limits<double>::infinity()))};
}

}  // namespace

LreluShape::LreluShape(const Problem& problem) {
  const auto& op = problem.as<FilteredLrelu>();
  up = stage_of(problem, op.backward() ? FilteredLrelu::kDownFilter : FilteredLrelu::kUpFilter);
  down = stage_of(problem, op.backward() ? FilteredLrelu::kUpFilter : FilteredLrelu::kDownFilter);
  gate = !op.forward() ? kScaleByState : op.state ? kActivateAndRecord : kActivate;
  bias_dtype = op.bias ? problem.operands()[op.bias_operand()].value().dtype : problem.dtype();
  reversed = op.flip_filter == op.backward();
  adds_bias = op.bias && !op.backward();
  sums_output = op.bias && op.backward();

  const auto axis = [&](int index, std::int64_t before, int up_taps, int down_taps) -> LreluAxis {
    return {problem.input().sizes[index], problem.output().sizes[index], op.backward() ? up_taps - 1 : before,
            op.backward() ? down_taps - 1 - before : 0};
  };
  const std::optional<Tensor>& state = problem.operands()[op.state_operand()];
  params = {.input = strided_view(problem.input()),
            .output = strided_view(problem.output()),
            .state = state ? strided_view(*state) : StridedView{},
            .x = axis(3, op.padding[0], up.taps_x, down.taps_x),
            .y = axis(2, op.padding[2], up.taps_y, down.taps_y),
            .gates = {gate_of<double>(op), gate_of<float>(op), static_cast<float>(op.slope)},
            .up_scale = static_cast<double>(up.factor),
            .down_scale = static_cast<double>(op.up) / up.factor};
}

LreluPasses LreluShape::passes() const {
  const auto skipped = [](const LreluAxis& axis) { return static_cast<int>(floor_mod(-axis.down_pad, 4)); };
  const auto phase = [&](const LreluAxis& axis) {
    return static_cast<int>(floor_mod(axis.up_pad + axis.down_pad + skipped(axis), up.factor));
  };
  return {{up.factor, 1, up.taps_x, phase(params.x)},
          {up.factor, 1, up.taps_y, phase(params.y)},
          {1, down.factor, down.taps_x, -skipped(params.x)},
          {1, down.factor, down.taps_y, -skipped(params.y)}};
}

std::vector<std::string> lrelu_operators() {
  return {"filtered_lrelu", "filtered_lrelu_backward", "filtered_lrelu_tangent"};
}

std::optional<std::string> why_planes_too_large(const Problem& problem) {
  const LreluShape s{problem};
  std::int64_t most = 0;
  for (const LreluAxis& axis : {s.params.x, s.params.y})
    most = std::max<i64>({most, axis.input * s.up.factor, axis.output * s.down.factor, std::abs(axis.up_pad),
                          std::abs(axis.down_pad)});
  for (const StridedView& view : {s.params.input, s.params.output, s.params.state})
    most = std::max<i64>(
        most, std::abs(view.strides[2]) * view.sizes[2] + std::abs(view.strides[3]) * view.sizes[3]);
  if (most >= kIntReach) return "it keeps the offsets within a plane in 30 bits";
  return {};
}

std::optional<std::string> why_rows_not_contiguous(const Problem& problem, int state_bytes) {
  for (const Tensor* tensor : {&problem.input(), &problem.output()}) {
    if (tensor->width() > 1 && tensor->strides[3] != 1) return "it needs contiguous rows";
  }
  const std::optional<Tensor>& state = problem.operands()[problem.as<FilteredLrelu>().state_operand()];
  if (state && state->vector_bytes(3) < state_bytes)
    return fmt::format("it moves {} bytes of the state at a time", state_bytes);
  return {};
}

std::vector<std::pair<std::string, int>> pass_constants(const LreluPasses& passes,
                                                        std::vector<std::pair<std::string, int>> more) {
  more.insert(more.end(), {{"kUp", passes.up_x.up},
                           {"kUpTapsX", passes.up_x.taps},
                           {"kUpTapsY", passes.up_y.taps},
                           {"kUpShiftX", passes.up_x.shift},
                           {"kUpShiftY", passes.up_y.shift},
                           {"kDown", passes.down_x.down},
                           {"kDownTapsX", passes.down_x.taps},
                           {"kDownTapsY", passes.down_y.taps},
                           {"kDownShiftX", passes.down_x.shift},
                           {"kDownShiftY", passes.down_y.shift}});
  return more;
}

std::vector<Binding> lrelu_bindings(const Problem& problem) {
  const auto& op = problem.as<FilteredLrelu>();
  const LreluShape s{problem};
  return {Binding::input(),
          Binding::input(s.up.operand),
          Binding::input(s.down.operand),
          op.backward() ? Binding::output(1) : Binding::input(op.bias_operand()),
          op.forward() ? Binding::output(1) : Binding::input(op.state_operand()),
          Binding::output(),
          Binding::workspace()};
}

GpuKernel lrelu_kernel(const Problem& problem, const std::string& family,
                       const std::vector<std::pair<std::string, int>>& more) {
  const LreluShape s{problem};
  GpuKernel kernel{.name = fmt::format("{}_{}", problem.op_name(), family),
                   .file = fmt::format("kernels/filtered_lrelu/{}.cuh", family),
                   .constants = {{"kType", static_cast<int>(problem.dtype())},
                                 {"kUpType", static_cast<int>(s.up.dtype)},
                                 {"kDownType", static_cast<int>(s.down.dtype)},
                                 {"kBiasType", static_cast<int>(s.bias_dtype)},
                                 {"kUpFilter", s.up.kind},
                                 {"kDownFilter", s.down.kind},
                                 {"kReversed", s.reversed},
                                 {"kGate", s.gate},
                                 {"kAddsBias", s.adds_bias},
                                 {"kSumsOutput", s.sums_output}}};
  kernel.constants.insert(kernel.constants.end(), more.begin(), more.end());
  return kernel;
}

Recipe lrelu_recipe(const Problem& problem, std::vector<Launch> launches, std::int64_t parts) {
  const LreluShape s{problem};
  Recipe recipe;
  if (s.planes() > 0) recipe.launches = std::move(launches);
  if (!s.sums_output) return recipe;
  recipe.launches.push_back(gpu_channel_sum(problem, s.partial_sums(parts)));
  recipe.workspace_bytes = s.planes() * parts * size_of(accumulator(problem.dtype()));
  return recipe;
}

}  // namespace ft
