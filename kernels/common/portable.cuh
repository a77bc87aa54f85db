// Integer helpers, and what lets one text compile under NVRTC and on the host. Kernels include no toolkit
// header.
#pragma once

#ifdef __CUDACC_RTC__
#define FT_INLINE __forceinline__
#define FT_UNROLL _Pragma("unroll")
#define FT_UNROLL_BY_4 _Pragma("unroll 4")
#define FT_NO_UNROLL _Pragma("unroll 1")
#else
#define FT_INLINE inline
#define FT_UNROLL
#define FT_UNROLL_BY_4
#define FT_NO_UNROLL
#endif

namespace ft {

using i64 = long long;
using u64 = unsigned long long;

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}

template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

// For a of either sign, and b above 0.
template <class T>
constexpr T divide_down(T a, T b) {
  return a >= 0 ? a / b : -((b - 1 - a) / b);
}

template <class T>
constexpr T divide_up(T a, T b) {
  return -divide_down<T>(-a, b);
}

// 0 <= index < size, in one comparison.
FT_INLINE bool within(int index, int size) {
  return static_cast<unsigned>(index) < static_cast<unsigned>(size);
}

template <bool kFirst, class A, class B>
struct Choose {
  using Type = A;
};

template <class A, class B>
struct Choose<false, A, B> {
  using Type = B;
};

template <class To, class From>
FT_INLINE To reinterpreted(From from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC_RTC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(&to, &from, sizeof to);
#endif
  return to;
}

// Division by a number that is fixed for a launch, as a multiplication and a shift.
// The divisor is from 1 to 2^31 - 1, and dividends are from 0 to 2^31 - 1.
struct Divisor {
  int value;
  unsigned multiplier;
  int shift;

  static constexpr Divisor of(i64 value) {
    int shift = 0;
    while ((i64{1} << shift) < value) ++shift;
    const u64 multiplier = (((u64{1} << shift) - value) << 32) / value + 1;
    return {static_cast<int>(value), static_cast<unsigned>(multiplier), shift};
  }

  // Divides `index` in place and returns the remainder: takes the fastest coordinate off a flat index.
  FT_INLINE int divmod(int& index) const {
    const auto dividend = static_cast<unsigned>(index);
    const auto high = static_cast<unsigned>(static_cast<u64>(dividend) * multiplier >> 32);
    index = static_cast<int>((high + dividend) >> shift);
    return static_cast<int>(dividend) - index * value;
  }
};

}  // namespace ft
