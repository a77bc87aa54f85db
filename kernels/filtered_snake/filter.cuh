// filtered_snake's filters in registers, where the ratio and the taps are known at compile time.
//
// Constants: those of activation.cuh, and kRatio, kUpTaps and kDownTaps.
#pragma once

#include "kernels/filtered_snake/activation.cuh"

namespace ft {

constexpr FirStage kUp = up_stage(kRatio, kUpTaps);
constexpr FirStage kDown = down_stage(kRatio, kDownTaps);

template <int kTaps, int kPad>
struct Filter {
  static constexpr FirStage stage() { return {kRatio, kTaps, kPad}; }

  template <class Tap>
  FT_INLINE Filter(const Tap* stored, Sum gain) {
    FT_UNROLL
    for (int k = 0; k < kTaps; ++k) taps[k] = gain * as_sum(stored[k]);
  }

  template <class Low>
  FT_INLINE Sum up(const Low& low, int m) const {
    const int first = (m + kPad) % kRatio;
    Sum total = taps[first] * low[(m + kPad) / kRatio];
    FT_UNROLL
    for (int i = 1; i < divide_up(kTaps, kRatio); ++i) {
      if (first + i * kRatio < kTaps) total += taps[first + i * kRatio] * low[(m + kPad) / kRatio - i];
    }
    return total;
  }

  template <class High>
  FT_INLINE Sum down(const High& high, int t) const {
    Sum total = taps[0] * high[kRatio * t - kPad];
    FT_UNROLL
    for (int k = 1; k < kTaps; ++k) total += taps[k] * high[kRatio * t + k - kPad];
    return total;
  }

  // Adds the overhang of going up to the first or last high sample of low sample t.
  template <bool kLast, class Low, class High>
  FT_INLINE void fold_up(const Low& low, int t, High& high) const {
    FT_UNROLL
    for (int s = 0; s < stage().low_overhanging(kLast); ++s)
      high[kRatio * t + (kLast ? kRatio - 1 : 0)] +=
          stage().low_overhang(taps, kLast, s) * low[kLast ? t - s : t + s];
  }

  // Adds the overhang of going down to low sample t.
  template <bool kLast, class High>
  FT_INLINE void fold_down(const High& high, int t, Sum* low) const {
    FT_UNROLL
    for (int s = 0; s < stage().high_overhanging(kLast); ++s)
      low[t] +=
          stage().high_overhang(taps, kLast, s) * high[kLast ? kRatio * (t + 1) - 1 - s : kRatio * t + s];
  }

  Sum taps[kTaps];
};

using UpFilter = Filter<kUpTaps, kUp.pad>;
using DownFilter = Filter<kDownTaps, kDown.pad>;
constexpr int kUpLowHalo = kUp.low_halo();
constexpr int kUpHighHalo = kUp.high_halo();
constexpr int kDownLowHalo = kDown.low_halo();
constexpr int kDownHighHalo = kDown.high_halo();

}  // namespace ft
