// The geometry of filtered_snake's two filters, and the way from a channel's sums to its gradients. The
// kernels of both devices share it.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// A filter between a signal at the low rate and one at the high rate. Tap k joins low sample t to high sample
// ratio * t + k - pad. The forward goes up through the first filter and down through the second, and the
// backward up through the second and down through the first.
struct FirStage {
  int ratio;
  int taps;
  int pad;

  // The samples past either end of a run that going up, or down, reads for it.
  [[nodiscard]] constexpr int low_halo() const { return greater(taps - 1 - pad, ratio - 1 + pad) / ratio; }
  [[nodiscard]] constexpr int high_halo() const { return greater(pad, taps - ratio - pad); }

  // The forward replicates the ends of a row, so the backward adds to an end sample all that falls beyond it:
  // its overhang. Below, samples count inwards from the end, and the row's last end is its first with the
  // taps reversed.
  [[nodiscard]] constexpr int pad_at(bool last) const { return last ? taps - ratio - pad : pad; }
  [[nodiscard]] constexpr int tap_at(bool last, int k) const { return last ? taps - 1 - k : k; }

  // Going up: how many low samples have an overhang, and the weight of one in it.
  [[nodiscard]] constexpr int low_overhanging(bool last) const { return divide_up(pad_at(last), ratio); }
  template <class Sum>
  FT_INLINE Sum low_overhang(const Sum* weights, bool last, int sample) const {
    Sum total = weights[tap_at(last, 0)];
    FT_UNROLL
    for (int k = 1; k < pad_at(last) - ratio * sample; ++k) total += weights[tap_at(last, k)];
    return total;
  }

  // Going down, likewise.
  [[nodiscard]] constexpr int high_overhanging(bool last) const { return taps - ratio - pad_at(last); }
  template <class Sum>
  FT_INLINE Sum high_overhang(const Sum* weights, bool last, int sample) const {
    const int first = sample + pad_at(last) + ratio;
    Sum total = weights[tap_at(last, first)];
    FT_UNROLL
    for (int k = first + ratio; k < taps; k += ratio) total += weights[tap_at(last, k)];
    return total;
  }
};

constexpr FirStage up_stage(int ratio, int taps) { return {ratio, taps, (taps - ratio) / 2}; }
constexpr FirStage down_stage(int ratio, int taps) { return {ratio, taps, (taps - 1) / 2}; }

// One channel's activation: v = u + inverse * sin(a * u)^2.
template <class Sum>
struct Snake {
  Sum a;
  Sum b;
  Sum inverse;  // 1 / (b + eps)

  // With w the gradient of v, from the sum of w * u * sin * cos; and from that of w * sin^2.
  FT_INLINE Sum alpha_gradient(Sum total, bool logscale) const {
    return 2 * total * inverse * (logscale ? a : 1);
  }
  FT_INLINE Sum beta_gradient(Sum total, bool logscale) const {
    return -total * inverse * (logscale ? inverse * b : inverse);
  }
};

// Strides in elements.
struct SignalView {
  i64 batch;
  i64 channel;
  i64 time;

  FT_INLINE i64 row(i64 sample, i64 of_channel) const { return sample * batch + of_channel * channel; }
};

}  // namespace ft
