// What the launch code of filtered_snake's families shares.
#pragma once

#include "device/recipe.hpp"
#include "kernels/filtered_snake/stage.cuh"
#include "operators/filtered_snake.hpp"

namespace ft {

struct SnakeShape {
  explicit SnakeShape(const Problem& problem);

  // Low samples past each end of a tile, so many that they cover the halos of either filter at either rate.
  [[nodiscard]] int margin() const { return greater(up.low_halo(), down.low_halo()) + 1; }

  FilteredSnake op;
  FirStage up;
  FirStage down;
  std::int64_t batch, channels, length;
  SignalView input, gradient, output;  // the forward has the input's strides for a gradient
};

// Those of the GPU kernels' pointers, in both directions: every operand of the backward, and the workspace.
std::vector<Binding> snake_bindings();

// The kernel of kernels/filtered_snake/FAMILY.cuh, with the constants of activation.cuh and then `more`.
GpuKernel snake_kernel(const Problem& problem, const std::string& family,
                       const std::vector<std::pair<std::string, int>>& more = {});

// With the constants of filter.cuh, and then `more`.
GpuKernel unrolled_snake_kernel(const Problem& problem, const std::string& family,
                                std::vector<std::pair<std::string, int>> more);

// `call`, in which each channel has `parts` parts; and for a backward, the launch that adds their sums if it
// needs one.
Recipe snake_recipe(const Problem& problem, const GpuCall& call, std::vector<std::byte> parameters,
                    std::int64_t parts);

}  // namespace ft
