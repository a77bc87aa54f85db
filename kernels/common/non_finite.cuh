// Keeps an infinity or a NaN from the outputs that have no weight on it.
//
// Fast kernels pad their bands with zeros, and zero times infinity is NaN. So a thread watches its sums, and
// if one is not finite, makes them again with kSkipZeros. That adds the same terms in the same order, so the
// finite outputs keep their bits.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

template <class Sum>
FT_INLINE bool is_finite(Sum value) {
  return value * 0 == 0;
}

template <class Sum>
FT_INLINE bool is_nan(Sum value) {
  return value != value;  // NOLINT(misc-redundant-expression)
}

template <bool kSkipZeros, class Sum>
FT_INLINE void add_term(Sum& sum, Sum weight, Sum value) {
  if (!kSkipZeros || weight != 0) sum += weight * value;
}

// Tells whether all the values that it has seen were finite, at one multiply-add for every two. It may also
// say no for values whose squares overflow, which costs only time.
template <class Sum>
class FiniteCheck {
 public:
  template <int kCount>
  FT_INLINE void see(const Sum* values) {
    FT_UNROLL
    for (int i = 0; i < kCount; i += 2) total_ += values[i] * values[lesser(i + 1, kCount - 1)];
  }

  [[nodiscard]] FT_INLINE bool passed() const { return is_finite(total_); }

 private:
  Sum total_ = 0;
};

}  // namespace ft
