// What the scattering families of both devices share.
#pragma once

#include "core/problem.hpp"
#include "device/recipe.hpp"
#include "kernels/interpolate/convert.cuh"
#include "kernels/interpolate/scatter.cuh"

namespace ft {

// Sums of `sum_type` are kept in the output where that is its type, and else in the workspace.
struct Scattering {
  Scattering(const Problem& problem, DType sum_type);

  Tensor sums;
  Binding place;         // of the sums
  ScatterParams params;  // all but the tiling
  Recipe recipe;         // with its constants and workspace, and no launches yet
};

}  // namespace ft
