// What the kernels share that unroll their filters, and keep to the state's grid of four by four samples.
//
// Constants: kThreads; kUp and kDown; and for each of those steps and each axis, its taps and its shift.
#pragma once

#include "kernels/filtered_lrelu/geometry.cuh"

namespace ft {

constexpr int rounded_up(int count, int unit) { return divide_up(count, unit) * unit; }

// A tile's middle image starts at a multiple of 4 along each axis. The shifts make up for that.
struct LreluPasses {
  FirPass up_x, up_y, down_x, down_y;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/filtered_lrelu/operands.cuh"

namespace ft {

constexpr LreluPasses passes() {
  return {{kUp, 1, kUpTapsX, kUpShiftX},
          {kUp, 1, kUpTapsY, kUpShiftY},
          {1, kDown, kDownTapsX, kDownShiftX},
          {1, kDown, kDownTapsY, kDownShiftY}};
}

constexpr int kUpWeights = kUpFull ? kUpTapsX * kUpTapsY : kUpTapsX;
constexpr int kDownWeights = kDownFull ? kDownTapsX * kDownTapsY : kDownTapsX;
constexpr int kVector = 16 / sizeof(Sum);
constexpr int kDownWeightsStart = rounded_up(kUpWeights, 4);

// The whole block calls it. The weights are there after its next barrier.
FT_INLINE void stage_weights(const LreluParams& p, const UpTap* up_filter, const DownTap* down_filter,
                             Sum* weights) {
  const auto up_scale = static_cast<Sum>(p.up_scale);
  const auto down_scale = static_cast<Sum>(p.down_scale);
  for (int i = thread_index(); i < kUpWeights; i += kThreads)
    weights[i] = weight_of<kUpFilter>(up_filter, i, kUpWeights) * up_scale * (kUpFull ? up_scale : 1);
  for (int i = thread_index(); i < kDownWeights; i += kThreads)
    weights[kDownWeightsStart + i] =
        weight_of<kDownFilter>(down_filter, i, kDownWeights) * down_scale * (kDownFull ? down_scale : 1);
}

// Adds the terms of one row of `values` to kWidth targets, with the staged weights from `first_tap`.
template <int kWidth>
FT_INLINE void add_row(const FirPass x, const Sum* values, const Sum* weights, int first_tap, Sum* targets) {
  FT_UNROLL
  for (int tap = 0; tap < x.taps; ++tap) {
    const Pack<Sum, kVector> pack = load_pack<kVector>(weights + (first_tap + tap) / kVector * kVector);
    FT_UNROLL
    for (int target = 0; target < kWidth; ++target) {
      const int place = tap - x.tap(0, target);
      if (place >= 0 && place % x.up == 0)
        targets[target] += pack.words[(first_tap + tap) % kVector] * values[place / x.up];
    }
  }
}

// A tile along one axis.
struct TileSpan {
  FT_INLINE TileSpan(const LreluAxis& axis, const FirPass& up, const FirPass& down, int index, int length)
      : output{index * length},
        count{lesser(length, static_cast<int>(axis.output) - output)},
        middle{kDown * output - static_cast<int>(axis.down_pad) + down.shift},
        input{(middle - static_cast<int>(axis.up_pad) + up.shift) / kUp},
        recorded{output + count < axis.output ? kDown * length : 1 << 30} {}

  int output;  // where it starts in the output
  int count;
  int middle;    // and in the middle image
  int input;     // and in the input
  int recorded;  // the middle samples whose state is this tile's to write
};

}  // namespace ft

#endif
