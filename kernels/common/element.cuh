// The element types, and their conversions to and from the type in which sums are kept.
//
// The GPU converts with PTX. The host, and bfloat16 below sm_80, use integer operations that give the
// same results: round to nearest even, and keep infinities and NaNs.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

struct Half {
  unsigned short bits;
};

struct BFloat16 {
  unsigned short bits;
};

// By the number of its DType.
template <int kType>
using Element = typename Choose<
    (kType < 2), typename Choose<kType == 0, Half, BFloat16>::Type,
    typename Choose<kType == 2, float, typename Choose<kType == 3, double, unsigned char>::Type>::Type>::Type;

template <class T>
using Accumulator = typename Choose<sizeof(T) == 8, double, float>::Type;

FT_INLINE float widen(unsigned char value) { return value; }
FT_INLINE float widen(float value) { return value; }
FT_INLINE double widen(double value) { return value; }
FT_INLINE float widen(BFloat16 value) {
  return reinterpreted<float>(static_cast<unsigned>(value.bits) << 16);
}

FT_INLINE float widen(Half value) {
#ifdef __CUDA_ARCH__
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
#else
  const unsigned sign = (value.bits & 0x8000U) << 16;
  const unsigned rest = value.bits & 0x7FFFU;
  const unsigned normal = (rest << 13) + (rest >= 0x7C00U ? 0x70000000U : 0x38000000U);
  const auto subnormal = reinterpreted<unsigned>(static_cast<float>(static_cast<int>(rest)) * 0x1p-24F);
  return reinterpreted<float>(sign | (rest < 0x400U ? subnormal : normal));
#endif
}

template <class T>
FT_INLINE T narrow(Accumulator<T> value) {
  return value;
}

template <>
FT_INLINE Half narrow<Half>(float value) {
#ifdef __CUDA_ARCH__
  Half result;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const auto bits = reinterpreted<unsigned>(value);
  const unsigned rest = bits & 0x7FFFFFFFU;
  // Adding one half moves a subnormal's bits to the bottom of a float, rounded.
  const unsigned subnormal = reinterpreted<unsigned>(reinterpreted<float>(rest) + 0.5F) - 0x3F000000U;
  const unsigned normal = (rest - 0x38000000U + 0xFFFU + ((rest >> 13) & 1U)) >> 13;
  const unsigned beyond = rest > 0x7F800000U ? 0x7FFFU : 0x7C00U;
  const unsigned magnitude = rest >= 0x47800000U ? beyond : rest < 0x38800000U ? subnormal : normal;
  return {static_cast<unsigned short>(((bits >> 16) & 0x8000U) | magnitude)};
#endif
}

template <>
FT_INLINE BFloat16 narrow<BFloat16>(float value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  BFloat16 result;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(result.bits) : "f"(value));
  return result;
#else
  const auto bits = reinterpreted<unsigned>(value);
  const bool is_nan = (bits & 0x7FFFFFFFU) > 0x7F800000U;
  return {static_cast<unsigned short>(is_nan ? 0x7FFFU : (bits + 0x7FFFU + ((bits >> 16) & 1U)) >> 16)};
#endif
}

}  // namespace ft
