// Products of floats on the tensor cores, from sm_80 on: 16 by 8 times 8 by 8.
//
// The sums lie in the lanes as in mma.cuh, and so do the factors, with one value for each word there. The
// tensor cores read a value's first 11 bits (TF32). So a float goes in as two parts, and three products give
// about 20 bits of each term.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

constexpr unsigned kTf32Mask = 0xFFFFE000;

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#ifndef FT_EMULATED

namespace ft {

FT_INLINE void multiply_add_tf32(const float (&left)[4], const float (&right)[2], float (&sums)[4]) {
  const auto bits = [](float value) { return reinterpreted<unsigned>(value); };
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9},"
      " {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(bits(left[0])), "r"(bits(left[1])), "r"(bits(left[2])), "r"(bits(left[3])), "r"(bits(right[0])),
        "r"(bits(right[1])));
}

}  // namespace ft

#endif

namespace ft {

template <int kCount>
struct Parts {
  // An infinity leaves a NaN in its low part. `mask` is kTf32Mask, from a kernel's parameters: given the
  // constant, the compiler passes on the whole value as the high part, which costs a move.
  static FT_INLINE Parts of(const float* values, unsigned mask) {
    Parts parts;
    FT_UNROLL
    for (int i = 0; i < kCount; ++i) {
      parts.high[i] = reinterpreted<float>(reinterpreted<unsigned>(values[i]) & mask);
      parts.low[i] = values[i] - parts.high[i];
    }
    return parts;
  }

  // Two bits better, for weights, which are made once.
  FT_INLINE void set_rounded(int i, float value) {
    high[i] = rounded(value);
    low[i] = rounded(value - high[i]);
  }

  static FT_INLINE float rounded(float value) {
    return reinterpreted<float>((reinterpreted<unsigned>(value) + 0x1000) & kTf32Mask);
  }

  float high[kCount], low[kCount];
};

// Adds the product of the high parts to `sums`, and the two small ones to `corrections`, which may be the
// same. The tensor cores round a sum towards zero, so it is best to add to a large one seldom.
FT_INLINE void multiply_add(const Parts<4>& left, const Parts<2>& right, float (&sums)[4],
                            float (&corrections)[4]) {
  multiply_add_tf32(left.low, right.high, corrections);
  multiply_add_tf32(left.high, right.low, corrections);
  multiply_add_tf32(left.high, right.high, sums);
}

}  // namespace ft

#endif
