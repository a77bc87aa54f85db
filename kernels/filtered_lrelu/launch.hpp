// What the launch code of filtered_lrelu's families shares.
#pragma once

#include "device/recipe.hpp"
#include "kernels/common/channel_sum.hpp"
#include "kernels/filtered_lrelu/passes.cuh"
#include "operators/filtered_lrelu.hpp"

namespace ft {

// The step before the gate, or the one after it.
struct LreluStage {
  int operand;  // its filter
  DType dtype;
  FilterKind kind;
  int factor;
  int taps_x;
  int taps_y;

  [[nodiscard]] int weights() const { return kind == kFull ? taps_x * taps_y : taps_x; }
};

struct LreluShape {
  explicit LreluShape(const Problem& problem);

  [[nodiscard]] std::int64_t planes() const { return params.output.sizes[0] * params.output.sizes[1]; }
  // For an up step whose factor divides 4.
  [[nodiscard]] LreluPasses passes() const;
  [[nodiscard]] std::int64_t staged_weights() const {
    return rounded_up(up.weights(), 4) + rounded_up(down.weights(), 4);
  }
  // With so many to a plane.
  [[nodiscard]] ChannelSums partial_sums(std::int64_t parts) const {
    return {params.output.sizes[0], params.output.sizes[1], parts};
  }

  LreluParams params;
  LreluStage up;
  LreluStage down;
  GateKind gate;
  DType bias_dtype;
  bool reversed;
  bool adds_bias;
  bool sums_output;
};

std::vector<std::string> lrelu_operators();

// Why the lengths, paddings and offsets within a plane do not all fit in an int, if they do not.
std::optional<std::string> why_planes_too_large(const Problem& problem);

// Why the input and the output lack contiguous rows, or the state aligned runs of `state_bytes`, if they do.
std::optional<std::string> why_rows_not_contiguous(const Problem& problem, int state_bytes);

// `more`, and the constants of passes.cuh but for kThreads.
std::vector<std::pair<std::string, int>> pass_constants(const LreluPasses& passes,
                                                        std::vector<std::pair<std::string, int>> more);

// The input, both steps' filters, the bias, the state, the output and the workspace.
std::vector<Binding> lrelu_bindings(const Problem& problem);

// The kernel of kernels/filtered_lrelu/FAMILY.cuh, with the constants of operands.cuh and then `more`.
GpuKernel lrelu_kernel(const Problem& problem, const std::string& family,
                       const std::vector<std::pair<std::string, int>>& more);

// `launches`, which leave `parts` sums for each plane at the start of the workspace; and then the launch that
// adds those up, if a bias's gradient is wanted.
Recipe lrelu_recipe(const Problem& problem, std::vector<Launch> launches, std::int64_t parts);

// A launch of tiled.cuh that makes each plane again, and its sums, if one of its `parts` sums is not finite.
Launch tiled_repair(const Problem& problem, std::int64_t parts);

}  // namespace ft
