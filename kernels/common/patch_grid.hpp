// The host's side of patch_grid.cuh.
#pragma once

#include <algorithm>

#include "core/integers.hpp"
#include "core/problem.hpp"
#include "kernels/common/patch_grid.cuh"
#include "kernels/common/views.hpp"

namespace ft {

// For patches of `lanes` channels, `rows` and `columns`.
inline PatchGrid patch_grid(const Tensor& tensor, std::int64_t lanes, std::int64_t rows,
                            std::int64_t columns) {
  const auto extent = [](std::int64_t size) {
    return PatchGrid::Extent{size, Divisor::of(std::min(size, kMaxInt))};
  };
  PatchGrid grid{extent(ceil_div(tensor.channels(), lanes)), extent(ceil_div(tensor.width(), columns)),
                 extent(ceil_div(tensor.height(), rows))};
  grid.patches = tensor.batch() * grid.channels.size * grid.y.size * grid.x.size;
  return grid;
}

// Whether offsets and patch numbers need 64 bits.
inline bool needs_wide_index(const Problem& problem) {
  return std::max({problem.input.span(), problem.input.elements(), problem.output.span()}) >= 2 * kIntReach;
}

// The most channels that one aligned access takes in both operands; 1 unless they are channels-last.
inline int most_channel_lanes(const Problem& problem) {
  if (problem.layout() != Layout::nhwc) return 1;
  return std::min(vector_length(problem.input, 1, 8), vector_length(problem.output, 1, 8));
}

}  // namespace ft
