// What the lanes of a warp do together, and the GPU's own sine. The emulation in tests/ has its own forms of
// the first part.
#pragma once

#include "kernels/common/gpu.cuh"

#ifndef FT_EMULATED

namespace ft {

// The whole warp calls these three. A lane that has no such neighbour gets its own value.
template <class T>
FT_INLINE T from_lane_before(T value) {
  return __shfl_up_sync(0xFFFFFFFF, value, 1);
}

template <class T>
FT_INLINE T from_lane_after(T value) {
  return __shfl_down_sync(0xFFFFFFFF, value, 1);
}

FT_INLINE bool in_any_lane(bool condition) { return __any_sync(0xFFFFFFFF, condition); }

FT_INLINE void sync_warp() { __syncwarp(); }

// Within pi of zero, each is off by up to 2^-21, however small the result is.
FT_INLINE float hardware_sine(float angle) { return __sinf(angle); }
FT_INLINE float hardware_cosine(float angle) { return __cosf(angle); }

}  // namespace ft

#endif

namespace ft {

// Adds each of the values over a block of whole warps, in a fixed order. The first thread gets the sums. It
// takes kCount values of shared memory at `scratch` for each warp.
template <class Sum, int kCount>
FT_INLINE void sum_over_block(Sum (&values)[kCount], Sum* scratch) {
  FT_UNROLL
  for (int i = 0; i < kCount; ++i) {
    FT_UNROLL
    for (int apart = 16; apart > 0; apart /= 2) values[i] += exchange(values[i], apart);
    if (thread_index() % 32 == 0) scratch[thread_index() / 32 * kCount + i] = values[i];
  }
  __syncthreads();
  FT_NO_UNROLL
  for (int warp = 1; warp < block_threads() / 32 && thread_index() == 0; ++warp) {
    FT_UNROLL
    for (int i = 0; i < kCount; ++i) values[i] += scratch[warp * kCount + i];
  }
}

}  // namespace ft
