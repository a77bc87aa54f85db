// Interpolates one row of a thread's patch across: kChunk inputs to kPatchX outputs, for kLanes adjacent
// channels.
//
// Planar rows load kLoad elements at a time. kColumns is one of ChunkColumns. With kShifted, 16-bit rows
// of any alignment load as words, and a chunk that starts in the middle of one is shifted back.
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
constexpr bool kInWords = kColumns == kShifted;
using Loaded = Pack<T, kInWords ? 2 : kLoad * kLanes>;

struct RawRow {
  Loaded packs[kInWords ? kChunk / 2 + 1 : kLoads];
  int shift;  // in elements
};

class Across {
 public:
  // For the chunk that starts `column` inputs into the band of `group`.
  FT_INLINE Across(const Bands& x, const StridedView& input, const void* constants, int group, int column)
      : stride_{kColumns == kAdjacent || kInWords ? 1 : static_cast<Index>(input.strides[3])} {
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

  template <class Raw>
  FT_INLINE void load(const T* chunk, Raw& raw) const {
    if constexpr (kInWords) {
      raw.shift = misalignment<2>(chunk);
      FT_UNROLL
      for (int w = 0; w <= kChunk / 2; ++w)
        raw.packs[w] = load_pack<2>(chunk - raw.shift + 2 * w, w < kChunk / 2 || raw.shift == 1);
    } else {
      FT_UNROLL
      for (int v = 0; v < kLoads; ++v) {
        raw.packs[v] = load_pack<kLoad * kLanes>(
            kColumns == kAdjacent ? chunk + v * kLoad
            : kColumns == kSpaced ? stepped(chunk, v, static_cast<int>(stride_ * sizeof(T)))
                                  : chunk + (offsets_[v] - offsets_[0]));
      }
    }
  }

  template <bool kSkipZeros, class Raw>
  FT_INLINE void interpolate(Raw raw, Row& row) const {
    if constexpr (kInWords) {
      FT_UNROLL
      for (int w = 0; w < kChunk / 2; ++w) {
        raw.packs[w].words[0] =
            __funnelshift_r(raw.packs[w].words[0], raw.packs[w + 1].words[0], 16 * raw.shift);
      }
    }
    FT_UNROLL
    for (int i = 0; i < kChunk * kLanes; ++i) {
      const Sum value = element_of(raw.packs, i);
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
