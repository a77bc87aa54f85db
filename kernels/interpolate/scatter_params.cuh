#pragma once

#include "kernels/common/patch_grid.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

struct ScatterParams {
  StridedView input;  // the gradient that comes in
  StridedView sums;
  Bands x;  // the forward's, an output to a group
  Bands y;
  i64 tiles_x;
  i64 tiles_y;
  i64 loop_x;
  i64 loop_major;

  // Hands each share of one incoming value to add(offset into the plane of sums, share).
  template <class Sum, class Add>
  FT_INLINE void scatter(const void* constants, int row, int column, Sum value, Add add) const {
    const Sum* down = y.weights<Sum>(constants, row);
    const Sum* across = x.weights<Sum>(constants, column);
    const i64 corner = sums.offset<i64>(0, 0, y.start(row), x.start(column));
    for (int j = 0; j < y.span; ++j) {
      for (int i = 0; i < x.span; ++i) {
        if (down[j] != 0 && across[i] != 0)
          add(corner + sums.offset<i64>(0, 0, j, i), value * down[j] * across[i]);
      }
    }
  }
};

// For the passes before and after: clearing the sums, and rounding them into the output.
struct ConvertParams {
  StridedView input;
  StridedView output;
  PatchGrid grid;
};

}  // namespace ft
