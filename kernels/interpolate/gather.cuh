// interpolate in any mode and direction, on any strides. A block takes patches that are adjacent in memory. A
// thread gathers one patch of kPatchY by kPatchX outputs, for kLanes adjacent channels.
//
// It takes the patch's inputs in chunks of kChunk columns, whose weights stay in registers, and batches
// of kRows rows, whose loads are all in flight together. Each row is interpolated across, then added to every
// output row. Planar rows are stored kStore elements at a time.
//
// With kShared, several threads share each patch's bands and add their sums through shared memory in a
// fixed order. That is the form for long bands: its shared memory depends on the block alone.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

struct InterpolateGatherParams {
  ReadAhead ahead;
  StridedView input;
  StridedView output;
  PatchGrid grid;
  Bands x;
  Bands y;
  // Threads that share a patch: `lanes_x` adjacent ones take its chunks in turn, and those along the
  // block's y take its batches of rows.
  Divisor lanes_x;
  int block_patches;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/interpolate/across.cuh"

namespace ft {

using Patch = Row[kPatchY];

// Adds inputs `column` ... of the patch's span, over this thread's rows.
template <bool kSkipZeros>
FT_INLINE void add_chunk(const InterpolateGatherParams& p, const T* plane, const void* weights, int group_y,
                         int group_x, int column, Patch& sums) {
  const Across across{p.x, p.input, weights, group_x, column};
  const int first_y = p.y.start(group_y);
  const Sum* table_y = p.y.weights<Sum>(weights, group_y);
  const int step = kShared ? static_cast<int>(blockDim.y) * kRows : kRows;
  FT_NO_UNROLL
  for (int row = kShared ? static_cast<int>(threadIdx.y) * kRows : 0; row < p.y.span; row += step) {
    RawRow raw[kRows];
    Sum down[kRows][kPatchY];
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      const Index y = lesser(first_y + row + r, p.y.inputs - 1);
      across.load(plane + (y * static_cast<Index>(p.input.strides[2]) + across.first()), raw[r]);
    }
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) load_run<kPatchY>(table_y + (row + r) * kPatchY, down[r]);
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      Row interpolated;
      across.interpolate<kSkipZeros>(raw[r], interpolated);
      FT_UNROLL
      for (int i = 0; i < kPatchY * kWidth; ++i)
        add_term<kSkipZeros>(sums[i / kWidth][i % kWidth], down[r][i / kWidth], interpolated[i % kWidth]);
    }
  }
}

// This thread's share of the patch's sums.
template <bool kSkipZeros>
FT_INLINE void sum_patch(const InterpolateGatherParams& p, const T* plane, const void* weights,
                         const PatchPlace<Index>& at, int lane, bool active, Patch& sums) {
  FT_UNROLL
  for (int i = 0; i < kPatchY * kWidth; ++i) sums[i / kWidth][i % kWidth] = 0;
  if constexpr (kOneChunk) {
    add_chunk<kSkipZeros>(p, plane, weights, at.y, at.x, 0, sums);
  } else {
    FT_NO_UNROLL
    for (int column = lane * kChunk; column < p.x.span && active; column += p.lanes_x.value * kChunk) {
      add_chunk<kSkipZeros>(p, plane, weights, at.y, at.x, column, sums);
    }
  }
}

// Adds up the sums of the threads that share a patch. `store(pixel, values)` takes each pixel once.
template <class Store>
FT_INLINE void combine(const InterpolateGatherParams& p, int lane, const Patch& sums, Store store) {
  const int threads = block_threads() * static_cast<int>(blockDim.y);
  const int row_of_threads = static_cast<int>(threadIdx.y) * block_threads();
  Sum* shared = reinterpret_cast<Sum*>(shared_memory());
  FT_UNROLL
  for (int i = 0; i < kPatchY * kPatchX * kLanes; ++i) {
    shared[i * threads + row_of_threads + thread_index()] =
        sums[i / (kPatchX * kLanes)][i % (kPatchX * kLanes)];
  }
  __syncthreads();
  const int lanes = p.lanes_x.value;
  for (int pixel = static_cast<int>(threadIdx.y) * lanes + lane; pixel < kPatchY * kPatchX;
       pixel += lanes * static_cast<int>(blockDim.y)) {
    Sum total[kLanes] = {};
    for (int other = thread_index() - lane; other < threads; other += block_threads()) {
      for (int k = 0; k < lanes; ++k) {
        FT_UNROLL
        for (int c = 0; c < kLanes; ++c)
          total[c] += shared[(pixel * kLanes + c) * threads + other + ((k + lane) & (lanes - 1))];
      }
    }
    store(pixel, total);
  }
}

// Its name is interpolate_gather_long with kShared, and else interpolate_gather_patch.
extern "C" __global__ void __launch_bounds__(kShared ? 512 : 256, kEagerLoads)
    FT_KERNEL_NAME(const void* __restrict__ input,    // T[N, C, H, W]
                   const void* __restrict__ weights,  // Sum: the blocks of both axes, where p.x and p.y say
                   void* __restrict__ output,         // T[N, C, out H, out W]
                   const InterpolateGatherParams p) {
  p.ahead.start(input);
  int local = thread_index();
  const int lane = kShared ? p.lanes_x.divmod(local) : 0;
  const Index patch = static_cast<Index>(block_index()) * p.block_patches + local;
  const bool active = patch < static_cast<Index>(p.grid.patches);
  if (!kShared && !active) return;
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(active ? patch : 0);
  const T* plane = static_cast<const T*>(input) + p.input.offset<Index>(at.image, at.channel * kLanes, 0, 0);
  T* corner = static_cast<T*>(output) +
              p.output.offset<Index>(at.image, at.channel * kLanes, at.y * kPatchY, at.x * kPatchX);
  const int rows = static_cast<int>(p.output.sizes[2]) - at.y * kPatchY;
  const int columns = static_cast<int>(p.output.sizes[3]) - at.x * kPatchX;

  Patch sums;
  sum_patch<false>(p, plane, weights, at, lane, active, sums);
  FiniteCheck<Sum> check;
  check.see<kWidth>(sums[0]);  // every input row is added to every row of the patch
  if (!check.passed()) sum_patch<true>(p, plane, weights, at, lane, active, sums);

  if constexpr (kShared) {
    combine(p, lane, sums, [&](int pixel, const Sum* values) {
      const int y = pixel / kPatchX;
      const int x = pixel % kPatchX;
      if (active && y < rows && x < columns)
        store_pack<kLanes>(corner + p.output.offset<Index>(0, 0, y, x), values);
    });
  } else {
    FT_UNROLL
    for (int y = 0; y < kPatchY; ++y) {
      FT_UNROLL
      for (int x = 0; x < kPatchX; x += kStore) {
        if (y < rows && x < columns)
          store_pack<kStore * kLanes>(corner + p.output.offset<Index>(0, 0, y, x), sums[y] + x * kLanes);
      }
    }
  }
}

}  // namespace ft

#endif
