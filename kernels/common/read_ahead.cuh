// Asks the L2 cache for a block's share of the input, before any thread has worked out an address.
//
// Blocks run in about the order of their inputs in memory, so equal shares in that order are near enough. One
// request then brings in what would take many small loads, each of which might wait for the last.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// In bytes, all multiples of 16. A total of 0 asks for nothing.
struct ReadAhead {
  i64 total;
  i64 share;

  FT_INLINE void start([[maybe_unused]] const void* input) const {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 900
    const i64 at = blockIdx.x * share;
    asm volatile(
        "{.reg .pred ask; setp.ne.s32 ask, %2, 0; @ask cp.async.bulk.prefetch.L2.global [%0], %1;}" ::"l"(
            static_cast<const char*>(input) + at),
        "r"(static_cast<int>(lesser(share, total - at))),
        "r"(static_cast<int>(threadIdx.x + threadIdx.y == 0 && at < total)));
#endif
  }
};

}  // namespace ft
