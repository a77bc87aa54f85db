// The passes of tensor_core.cuh as banded matrices, in the registers of a warp. See common/mma.cuh for which
// lane holds what.
//
// The middle image comes in blocks of 16 by 16. Of each, lane 4g + t holds columns 2g and 2g + 1 and rows 4t
// to 4t + 3, which are two bytes of the state. Word [x][q] has rows 4t + q and 4t + q + 2 of column 2g + x.
// The bands are permuted to make that so.
#pragma once

#include "kernels/common/mma.cuh"
#include "kernels/filtered_lrelu/operands.cuh"

namespace ft {

FT_INLINE int lane_g() { return thread_index() >> 2; }
FT_INLINE int lane_t() { return thread_index() & 3; }

// A filter's weights, with zeros all around.
template <int kFilter, class Tap>
struct PaddedWeights {
  const Tap* filter;
  int rows;  // 1 where it is separable
  int columns;
  float scale;

  [[nodiscard]] FT_INLINE float at(int row, int column) const {
    if (!within(row, rows) || !within(column, columns)) return 0;
    return scale * weight_of<kFilter>(filter, row * columns + column, rows * columns);
  }
  [[nodiscard]] FT_INLINE unsigned pair_across(int row, int column, int apart) const {
    return narrow_pair<T>(at(row, column), at(row, column + apart));
  }
  [[nodiscard]] FT_INLINE unsigned pair_down(int row, int column, int apart) const {
    return narrow_pair<T>(at(row, column), at(row + apart, column));
  }
};

using UpWeights = PaddedWeights<kUpFilter, UpTap>;
using DownWeights = PaddedWeights<kDownFilter, DownTap>;

// From 16 input columns to the 16 middle columns from `first`, with one row of the filter.
FT_INLINE void band_up_x(const UpWeights& weights, int row, int shift, int first, unsigned (&left)[4]) {
  FT_UNROLL
  for (int i = 0; i < 4; ++i)
    left[i] = weights.pair_across(
        row, kUp * (8 * (i / 2) + 2 * lane_t()) + shift - (first + 2 * lane_g() + i % 2), kUp);
}

// From 16 input rows to every second of the 16 middle rows from `first`. With `swapped`, the later 8 input
// rows come first.
FT_INLINE void band_up_y(const UpWeights& weights, int shift, int first, bool swapped, unsigned (&right)[2]) {
  FT_UNROLL
  for (int i = 0; i < 2; ++i)
    right[i] = weights.pair_across(
        0, kUp * (8 * (swapped ? 1 - i : i) + 2 * lane_t()) + shift - (first + 2 * lane_g()), kUp);
}

// From the 16 middle rows from `first`, to the 8 output rows before that of middle row 0, and the 8 from it.
// A 2-D filter gives one of its columns.
FT_INLINE void band_down_y(const DownWeights& weights, int column, int shift, int first,
                           unsigned (&left)[4]) {
  FT_UNROLL
  for (int i = 0; i < 4; ++i) {
    const int output = lane_g() - (i % 2 == 0 ? 8 : 0);
    const int tap = first + 4 * lane_t() + i / 2 + shift - kDown * output;
    left[i] = kDownFull ? weights.pair_down(tap, column, 2) : weights.pair_across(0, tap, 2);
  }
}

// From the 16 middle columns from `first` to 8 output columns.
FT_INLINE void band_down_x(const DownWeights& weights, int shift, int first, unsigned (&right)[2]) {
  FT_UNROLL
  for (int i = 0; i < 2; ++i)
    right[i] = weights.pair_across(0, first + 4 * lane_t() + i + shift - kDown * lane_g(), 2);
}

}  // namespace ft
