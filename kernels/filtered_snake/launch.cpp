#include "kernels/filtered_snake/launch.hpp"

#include <fmt/format.h>

#include "kernels/common/views.hpp"
#include "kernels/filtered_snake/sum.cuh"

namespace ft {
namespace {

SignalView signal_view(const Tensor& tensor) {
  return {tensor.strides[0], tensor.strides[1], tensor.width() == 1 ? 1 : tensor.strides[2]};
}

}  // namespace

SnakeShape::SnakeShape(const Problem& problem)
    : op{problem.as<FilteredSnake>()},
      up{up_stage(static_cast<int>(op.ratio), static_cast<int>(op.up_taps()))},
      down{down_stage(static_cast<int>(op.ratio), static_cast<int>(op.down_taps()))},
      batch{problem.input().batch()},
      channels{problem.input().channels()},
      length{problem.input().width()},
      input{signal_view(problem.input())},
      gradient{
          signal_view(problem.input(op.backward ? FilteredSnake::kOutputGradient : FilteredSnake::kInput))},
      output{signal_view(problem.output())} {}

std::vector<Binding> snake_bindings() {
  std::vector<Binding> bindings;
  for (int input = 0; input <= FilteredSnake::kOutputGradient; ++input)
    bindings.push_back(Binding::input(input));
  bindings.insert(bindings.end(),
                  {Binding::output(0), Binding::output(1), Binding::output(2), Binding::workspace()});
  return bindings;
}

GpuKernel snake_kernel(const Problem& problem, const std::string& family,
                       const std::vector<std::pair<std::string, int>>& more) {
  const auto& op = problem.as<FilteredSnake>();
  const auto type = [&](int input) { return static_cast<int>(problem.input(input).dtype); };
  const auto gradient_type = [&](int output) {
    return static_cast<int>(problem.output(op.backward ? output : 0).dtype);
  };
  GpuKernel kernel{.name = fmt::format("{}_{}", problem.op_name(), family),
                   .file = fmt::format("kernels/filtered_snake/{}.cuh", family),
                   .constants = {{"kType", type(FilteredSnake::kInput)},
                                 {"kBackward", op.backward},
                                 {"kLogscale", op.logscale},
                                 {"kUpType", type(FilteredSnake::kUpFilter)},
                                 {"kDownType", type(FilteredSnake::kDownFilter)},
                                 {"kAlphaType", type(FilteredSnake::kAlpha)},
                                 {"kBetaType", type(FilteredSnake::kBeta)},
                                 {"kAlphaGradientType", gradient_type(FilteredSnake::kAlphaGradient)},
                                 {"kBetaGradientType", gradient_type(FilteredSnake::kBetaGradient)}}};
  kernel.constants.insert(kernel.constants.end(), more.begin(), more.end());
  return kernel;
}

GpuKernel unrolled_snake_kernel(const Problem& problem, const std::string& family,
                                std::vector<std::pair<std::string, int>> more) {
  const SnakeShape s{problem};
  more.insert(more.begin(), {{"kRatio", s.up.ratio}, {"kUpTaps", s.up.taps}, {"kDownTaps", s.down.taps}});
  return snake_kernel(problem, family, more);
}

Recipe snake_recipe(const Problem& problem, const GpuCall& call, std::vector<std::byte> parameters,
                    std::int64_t parts) {
  const SnakeShape shape{problem};
  Recipe recipe;
  if (parts > 0) recipe.launches = {{call, snake_bindings(), std::move(parameters)}};
  if (!shape.op.backward || parts == 1) return recipe;

  const std::int64_t pair_bytes = std::int64_t{2} * size_of(accumulator(problem.dtype()));
  GpuCall sum{.kernel = snake_kernel(problem, "sum"),
              .grid = {std::min(shape.channels, kMaxInt)},
              .block = {std::clamp<std::int64_t>(round_up(parts, 32), 32, 256)},
              .shared_bytes = 8 * pair_bytes};
  sum.kernel.name = "filtered_snake_sum";
  recipe.launches.push_back(
      {sum,
       {Binding::workspace(), Binding::input(FilteredSnake::kAlpha), Binding::input(FilteredSnake::kBeta),
        Binding::output(FilteredSnake::kAlphaGradient), Binding::output(FilteredSnake::kBetaGradient)},
       bytes_of(SnakeSumParams{parts, shape.channels, shape.op.eps})});
  recipe.workspace_bytes = shape.channels * parts * pair_bytes;
  return recipe;
}

}  // namespace ft
