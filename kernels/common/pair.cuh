// Words of two 16-bit values, from sm_80 on: loading them, and arithmetic that a NaN passes through. The
// emulation in tests/ has its own forms of these.
#pragma once

#include "kernels/common/gpu.cuh"

#ifndef FT_EMULATED

namespace ft {

// a * b + c, rounded once.
template <class T>
FT_INLINE unsigned pair_multiply_add(unsigned a, unsigned b, unsigned c);
template <class T>
FT_INLINE unsigned pair_min(unsigned a, unsigned b);
// Between -limit and limit.
template <class T>
FT_INLINE unsigned pair_clamp(unsigned a, unsigned limit);
// limit - |a|
template <class T>
FT_INLINE unsigned pair_room(unsigned a, unsigned limit);

#if __CUDA_ARCH__ >= 860
#define FT_PAIR_CLAMP(type) "min.NaN.xorsign.abs." type " %0, %1, %2;"
#else
#define FT_PAIR_CLAMP(type) \
  "{.reg .b32 a, b; min.NaN." type " a, %1, %2; neg." type " b, %2; max.NaN." type " %0, a, b;}"
#endif

#define FT_PAIR_FUNCTION(T, name, code)                \
  template <>                                          \
  FT_INLINE unsigned name<T>(unsigned a, unsigned b) { \
    unsigned result;                                   \
    asm(code : "=r"(result) : "r"(a), "r"(b));         \
    return result;                                     \
  }

#define FT_PAIR_FUNCTIONS(T, type, minus_ones)                                                    \
  template <>                                                                                     \
  FT_INLINE unsigned pair_multiply_add<T>(unsigned a, unsigned b, unsigned c) {                   \
    unsigned result;                                                                              \
    asm("fma.rn." type " %0, %1, %2, %3;" : "=r"(result) : "r"(a), "r"(b), "r"(c));               \
    return result;                                                                                \
  }                                                                                               \
  FT_PAIR_FUNCTION(T, pair_min, "min.NaN." type " %0, %1, %2;")                                   \
  FT_PAIR_FUNCTION(T, pair_clamp, FT_PAIR_CLAMP(type))                                            \
  FT_PAIR_FUNCTION(T, pair_room,                                                                  \
                   "{.reg .b32 a, b; abs." type " a, %1; mov.b32 b, " minus_ones "; fma.rn." type \
                   " %0, a, b, %2;}")

FT_PAIR_FUNCTIONS(Half, "f16x2", "0xBC00BC00")
FT_PAIR_FUNCTIONS(BFloat16, "bf16x2", "0xBF80BF80")

// The right factor of a product in mma.cuh, from two matrices of 8 by 8 in shared memory, whose rows are its
// columns. Each of the first 16 lanes names one row of 16 aligned bytes, `offset` past `row`.
FT_INLINE void load_matrices(const char* row, int offset, unsigned (&right)[2]) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
               : "=r"(right[0]), "=r"(right[1])
               : "r"(static_cast<unsigned>(__cvta_generic_to_shared(row)) + offset));
}

// Each of the selector's four lowest digits picks one of the eight bytes of `low` and `high`. With 8 added,
// it fills the byte with that one's highest bit.
FT_INLINE unsigned pick_bytes(unsigned low, unsigned high, unsigned selector) {
  unsigned result;
  asm("prmt.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(selector));
  return result;
}

}  // namespace ft

#endif

namespace ft {

template <class T>
FT_INLINE unsigned pair_multiply(unsigned a, unsigned b) {
  return pair_multiply_add<T>(a, b, 0x80008000);
}

template <class T>
FT_INLINE unsigned pair_of(float value) {
  return narrow_pair<T>(value, value);
}

}  // namespace ft
