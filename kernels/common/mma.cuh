// A warp's matrix product on the tensor cores, from sm_80 on: 16 by 16 times 16 by 8, with sums in float.
//
// Lane 4g + t holds sums (g, 2t), (g, 2t + 1), (g + 8, 2t) and (g + 8, 2t + 1). Of the left factor it holds
// rows g, g + 8, g and g + 8, a word of two values each; of the right one, two words of column g. The first
// two left words meet the first right word of the lanes with the same t, and the others the second. So the
// terms of a sum may be dealt to the lanes in any way, as long as both factors agree.
#pragma once

#include "kernels/common/gpu.cuh"

#ifndef FT_EMULATED

namespace ft {

template <class T>
FT_INLINE void multiply_add(const unsigned (&left)[4], const unsigned (&right)[2], float (&sums)[4]);

#define FT_MULTIPLY_ADD(T, type)                                                                         \
  template <>                                                                                            \
  FT_INLINE void multiply_add<T>(const unsigned(&left)[4], const unsigned(&right)[2], float(&sums)[4]) { \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." type "." type                                           \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                           \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                                     \
        : "r"(left[0]), "r"(left[1]), "r"(left[2]), "r"(left[3]), "r"(right[0]), "r"(right[1]));         \
  }

FT_MULTIPLY_ADD(Half, "f16")
FT_MULTIPLY_ADD(BFloat16, "bf16")

}  // namespace ft

#endif
