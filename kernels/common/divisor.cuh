// Division by a number that is fixed for a launch, as a multiplication and a shift.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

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
  FT_INLINE int peel(int& index) const {
    const auto dividend = static_cast<unsigned>(index);
    const auto high = static_cast<unsigned>(static_cast<u64>(dividend) * multiplier >> 32);
    index = static_cast<int>((high + dividend) >> shift);
    return static_cast<int>(dividend) - index * value;
  }
};

}  // namespace ft
