// A separable filter along one strided axis, straight from global memory.
#pragma once

#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

FT_INLINE unsigned low_bits(int count) { return count >= 32 ? ~0U : (1U << greater(count, 0)) - 1; }

// Makes one patch along Axis, for kLanes adjacent values. `first` is at `place` on an axis of `length`, and
// may lie in the padding. `store(j, values)` takes each output.
//
// With copies of `stride` and `length`, the compiler keeps fewer loads in flight, which costs up to a fifth.
template <class Axis, int kLanes, class Source, class Store>
FT_INLINE void filter_line(const Sum* taps, const Source* first, const int& stride, int place,
                           const int& length, Store store) {
  constexpr int kAhead =
      lesser(greater(96 / static_cast<int>(kLanes * sizeof(Source)), 1), lesser(Axis::kInputs, 16));
  Pack<Source, kLanes> raw[Axis::kInputs];
  unsigned inside = 0;  // a bit for each of 32 inputs
  const auto fetch = [&](int i) {
    // This form takes fewer instructions. But with a short filter, the compiler then keeps fewer loads in
    // flight.
    if constexpr (kWeights > 32) {
      if (i % 32 == 0) inside = low_bits(length - place - i) & ~low_bits(-place - i);
      raw[i] = load_pack<kLanes>(first, (inside >> i % 32 & 1) != 0);
      first = stepped(first, stride, sizeof(Source));
    } else {
      raw[i] = load_pack<kLanes>(first + static_cast<i64>(i) * stride, within(place + i, length));
    }
  };
  FT_UNROLL
  for (int i = 0; i < kAhead; ++i) fetch(i);
  Sum sums[Axis::kOutputs][kLanes] = {};
  add_patch<Untouched<1>, Axis, kLanes, false>(
      taps, 1, sums,
      [&](int i, Sum* row) {
        FT_UNROLL
        for (int k = 0; k < kLanes; ++k) row[k] = element_of(raw + i, k);
        if (i + kAhead < Axis::kInputs) fetch(i + kAhead);
      },
      [&](int j) { store(j, sums[j]); });
}

}  // namespace ft
