// interpolate, where it shrinks planar rows: down the columns first, then across. A block takes one tile:
// some input columns of some strips.
//
// The first stage reads the large tensor once, kLoad columns to a thread and kRows rows in flight, and
// leaves strips of kPatchY rows in shared memory. The second reads only those, kPatchX outputs to a thread,
// with the weights of kTaps columns in flight. Long bands are shared out in both, and the parts are added in
// a fixed order.
#pragma once

#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

// A strip is one group of output rows of one plane.
struct InterpolateTwoStageParams {
  PlanarView input;
  PlanarView output;
  Bands x;
  Bands y;
  Divisor tiles_x;
  Divisor groups_y;  // strips per plane
  Divisor groups_x;  // per tile
  Divisor vectors;   // of input columns, per tile
  Divisor strips;    // per tile
  Divisor lanes;     // threads that share a sum in the second stage; a power of two up to 32
  int splits;        // threads that share one in the first
  int pitch;         // cells per strip
};

// A cell holds one column of a strip, or 16 bytes of it. One is left out after each 128 bytes, so that
// threads a power of two apart do not meet in a bank.
constexpr int padded_cell(int column, int cell_bytes) {
  return column + static_cast<int>(static_cast<unsigned>(column) / (128 / cell_bytes));
}

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"
#include "kernels/common/non_finite.cuh"

namespace ft {

using T = Element<kType>;
using Sum = Accumulator<T>;

constexpr int kCell = lesser<int>(kPatchY, 16 / sizeof(Sum));
constexpr int kParts = kPatchY / kCell;

// Where row part * kCell of a column lies, in sums from the start of its strip.
FT_INLINE int place(int part, int column, int pitch) {
  return (part * pitch + padded_cell(column, kCell * sizeof(Sum))) * kCell;
}

// It always skips zeros, since one test serves kLoad columns and a second pass would load them again.
FT_INLINE void interpolate_down(const InterpolateTwoStageParams& p, const T* columns, const void* weights,
                                int group, int split, Sum (&sums)[kLoad][kPatchY]) {
  const int first = p.y.start(group);
  const Sum* table = p.y.weights<Sum>(weights, group);
  FT_NO_UNROLL
  for (int row = split * kRows; row < p.y.span; row += p.splits * kRows) {
    Pack<T, kLoad> raw[kRows];
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      raw[r] = load_pack<kLoad>(columns + static_cast<i64>(lesser(first + row + r, p.y.inputs - 1)) *
                                              p.input.row_stride);
    }
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      Sum down[kPatchY];
      load_run<kPatchY>(table + (row + r) * kPatchY, down);
      FT_UNROLL
      for (int k = 0; k < kLoad; ++k) {
        const Sum value = element_of(raw + r, k);
        FT_UNROLL
        for (int y = 0; y < kPatchY; ++y) add_term<true>(sums[k][y], down[y], value);
      }
    }
  }
}

// `column` is where the group's band starts in the strip. Returns whether the sums are finite.
template <bool kSkipZeros>
FT_INLINE bool interpolate_across(const InterpolateTwoStageParams& p, const Sum* strip, int column,
                                  const Sum* table, int lane, Sum (&sums)[kPatchY][kPatchX]) {
  FT_UNROLL
  for (int i = 0; i < kPatchY * kPatchX; ++i) sums[i / kPatchX][i % kPatchX] = 0;
  const int lanes = kSharedAcross ? p.lanes.value : 1;
  FT_NO_UNROLL
  for (int first = lane; first < p.x.span; first += lanes * kTaps) {
    Sum across[kTaps][kPatchX] = {};
    FT_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      if (first + t * lanes < p.x.span)
        load_run<kPatchX>(table + (first + t * lanes) * p.x.tap_stride, across[t]);
    }
    FT_UNROLL
    for (int t = 0; t < kTaps; ++t) {
      const int at = column + lesser(first + t * lanes, p.x.span - 1);
      Sum values[kPatchY];
      FT_UNROLL
      for (int part = 0; part < kParts; ++part)
        load_run<kCell>(strip + place(part, at, p.pitch), values + part * kCell);
      FT_UNROLL
      for (int i = 0; i < kPatchY * kPatchX; ++i)
        add_term<kSkipZeros>(sums[i / kPatchX][i % kPatchX], across[t][i % kPatchX], values[i / kPatchX]);
    }
  }
  FiniteCheck<Sum> check;
  FT_UNROLL
  for (int y = 0; y < kPatchY; ++y) check.see<1>(sums[y]);
  return check.passed();
}

extern "C" __global__ void __launch_bounds__(512, /*eager loads*/ 1) interpolate_gather_two_stage(
    const void* __restrict__ input,    // T[N, C, H, W], with contiguous rows
    const void* __restrict__ weights,  // Sum: the blocks of both axes, where p.x and p.y say
    void* __restrict__ output,         // T[N, C, out H, out W], with contiguous rows
    const InterpolateTwoStageParams p) {
  int tile = block_index();
  const int first_group = p.tiles_x.divmod(tile) * p.groups_x.value;
  const int first_strip = tile * p.strips.value;
  const int strips = lesser(p.strips.value, p.input.planes * p.groups_y.value - first_strip);
  const int window = p.x.start(first_group) & -kLoad;
  const int strip_size = p.pitch * kPatchY;
  const int tile_size = p.strips.value * strip_size;
  Sum* shared = reinterpret_cast<Sum*>(shared_memory());

  for (int item = thread_index(); item < p.vectors.value * p.strips.value * p.splits;
       item += block_threads()) {
    int split = item;
    const int column = p.vectors.divmod(split) * kLoad;
    const int strip = p.strips.divmod(split);
    if (strip >= strips || window + column >= p.input.width) continue;
    int plane = first_strip + strip;
    const int group = p.groups_y.divmod(plane);
    Sum sums[kLoad][kPatchY] = {};
    interpolate_down(p, static_cast<const T*>(input) + p.input.offset(blockIdx.y, plane) + window + column,
                     weights, group, split, sums);
    // A vector never spans a cell that is left out.
    Sum* cells = shared + split * tile_size + strip * strip_size;
    FT_UNROLL
    for (int i = 0; i < kLoad * kParts; ++i) {
      store_pack<kCell>(cells + place(i % kParts, column, p.pitch) + i / kParts * kCell,
                        sums[i / kParts] + i % kParts * kCell);
    }
  }
  __syncthreads();

  if (p.splits > 1) {
    for (int i = thread_index() * kCell; i < tile_size; i += block_threads() * kCell) {
      Sum total[kCell] = {};
      FT_NO_UNROLL
      for (int split = 0; split < p.splits; ++split) {
        const Pack<Sum, kCell> part = load_pack<kCell>(shared + split * tile_size + i);
        FT_UNROLL
        for (int k = 0; k < kCell; ++k) total[k] += part.words[k];
      }
      store_pack<kCell>(shared + i, total);
    }
    __syncthreads();
  }

  // Whole warps go round together, since they exchange sums.
  for (int item = thread_index(); (item & -32) < p.lanes.value * p.groups_x.value * strips;
       item += block_threads()) {
    int strip = item;
    const int lane = kSharedAcross ? p.lanes.divmod(strip) : 0;
    const int group = first_group + p.groups_x.divmod(strip);
    const bool active = strip < strips && group < p.x.groups;
    Sum sums[kPatchY][kPatchX] = {};
    if (active) {
      const Sum* cells = shared + strip * strip_size;
      const int column = p.x.start(group) - window;
      const Sum* table = p.x.weights<Sum>(weights, group);
      if (!interpolate_across<false>(p, cells, column, table, lane, sums))
        interpolate_across<true>(p, cells, column, table, lane, sums);
    }
    for (int apart = p.lanes.value / 2; kSharedAcross && apart > 0; apart /= 2) {
      FT_UNROLL
      for (int i = 0; i < kPatchY * kPatchX; ++i)
        sums[i / kPatchX][i % kPatchX] += exchange(sums[i / kPatchX][i % kPatchX], apart);
    }
    if (!active || lane != 0) continue;
    int plane = first_strip + strip;
    const int top = p.groups_y.divmod(plane) * kPatchY;
    T* patch = static_cast<T*>(output) + p.output.offset(blockIdx.y, plane) +
               static_cast<i64>(top) * p.output.row_stride + group * kPatchX;
    FT_UNROLL
    for (int y = 0; y < kPatchY; ++y) {
      store_run<kStore, kPatchX>(patch + static_cast<i64>(y) * p.output.row_stride, sums[y],
                                 top + y < p.output.height ? p.output.width - group * kPatchX : 0);
    }
  }
}

}  // namespace ft

#endif
