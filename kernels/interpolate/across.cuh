// Interpolates one row of a thread's patch across: kChunk inputs to kPatchX outputs, for kLanes adjacent
// channels.
//
// Planar rows load kLoad elements at a time. kColumns is one of ChunkColumns.
#pragma once

#include "kernels/common/gpu.cuh"
#include "kernels/common/non_finite.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

using T = Element<kType>;
using Sum = Accumulator<T>;
using Index = Choose<kWideIndex, i64, int>::Type;

constexpr int kWidth = kPatchX * kLanes;
using Row = Sum[kWidth];

constexpr int kLoads = kChunk / kLoad;
using RawRow = Pack<T, kLoad * kLanes>[kLoads];

class Across {
 public:
  // For the chunk that starts `column` inputs into the band of `group`.
  FT_INLINE Across(const Bands& x, const StridedView& input, const void* constants, int group, int column)
      : stride_{kColumns == kAdjacent ? 1 : static_cast<Index>(input.strides[3])} {
    FT_UNROLL
    for (int v = 0; v < kLoads; ++v) {
      const int at = x.start(group) + column + v * kLoad;
      offsets_[v] = (kColumns == kClamped ? lesser(at, x.inputs - kLoad) : at) * stride_;
    }
    const Sum* table = x.weights<Sum>(constants, group) + column * x.tap_stride;
    FT_UNROLL
    for (int k = 0; k < kChunk; ++k) load_run<kPatchX>(table + k * x.tap_stride, weights_[k]);
  }

  // The offset of the chunk in its row.
  [[nodiscard]] FT_INLINE Index first() const { return offsets_[0]; }

  FT_INLINE void load(const T* chunk, RawRow& raw) const {
    FT_UNROLL
    for (int v = 0; v < kLoads; ++v) {
      raw[v] = load_pack<kLoad * kLanes>(kColumns == kAdjacent ? chunk + v * kLoad
                                         : kColumns == kSpaced
                                             ? stepped(chunk, v, static_cast<int>(stride_ * sizeof(T)))
                                             : chunk + (offsets_[v] - offsets_[0]));
    }
  }

  template <bool kSkipZeros>
  FT_INLINE void interpolate(const RawRow& raw, Row& row) const {
    FT_UNROLL
    for (int i = 0; i < kChunk * kLanes; ++i) {
      const Sum value = element_of(raw, i);
      FT_UNROLL
      for (int x = 0; x < kPatchX; ++x) {
        Sum& sum = row[x * kLanes + i % kLanes];
        if (i < kLanes) sum = 0;
        add_term<kSkipZeros>(sum, weights_[i / kLanes][x], value);
      }
    }
  }

 private:
  Index stride_;
  Index offsets_[kLoads];
  Sum weights_[kChunk][kPatchX];
};

}  // namespace ft
