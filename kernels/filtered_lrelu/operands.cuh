// The operands of filtered_lrelu's GPU kernels. Their constants:
//
//   kType, kUpType, kDownType, kBiasType   the element types
//   kUpFilter, kDownFilter                 each a FilterKind
//   kReversed                              whether the weights are the filters' values, last first
//   kGate                                  a GateKind
//   kAddsBias                              whether the input gets a bias
//   kSumsOutput                            whether a bias's gradient is wanted
//
// "Up" and "down" name a kernel's steps, so in the backward the up filter is the operator's down filter.
#pragma once

#include "kernels/common/gpu.cuh"
#include "kernels/filtered_lrelu/geometry.cuh"

namespace ft {

using T = Element<kType>;
using Sum = Accumulator<T>;
using UpTap = Element<kUpType>;
using DownTap = Element<kDownType>;
using Bias = Element<kBiasType>;
using StateByte = unsigned char;

constexpr bool kReadsState = kGate == static_cast<int>(kScaleByState);
constexpr bool kWritesState = kGate == static_cast<int>(kActivateAndRecord);
constexpr bool kUpFull = kUpFilter == static_cast<int>(kFull);
constexpr bool kDownFull = kDownFilter == static_cast<int>(kFull);

// Weight `index` of `count`, in row-major order. Without a filter, there is a single 1.
template <int kFilter, class Tap>
FT_INLINE Sum weight_of(const Tap* filter, int index, int count) {
  if constexpr (kFilter == kNoFilter) return 1;
  return static_cast<Sum>(widen(filter[kReversed ? count - 1 - index : index]));
}

// Adds the sample's state to `bits` at `place`, or reads it there.
FT_INLINE Sum through_gate(const Gate<Sum>& gate, Sum u, unsigned& bits, int place) {
  if (kReadsState)
    return (bits & kClamped << place) != 0 ? 0
                                           : u * ((bits & kPositive << place) != 0 ? gate.gain : gate.sloped);
  const Sum v = u * (u > 0 ? gate.gain : gate.sloped);
  const bool clamped = fabs(v) > gate.clamp;
  if (u > 0) bits |= kPositive << place;
  if (clamped) bits |= kClamped << place;
  return clamped ? copysign(gate.clamp, v) : v;
}

FT_INLINE Sum bias_of(const Bias* bias, i64 channel) {
  return kAddsBias ? static_cast<Sum>(widen(bias[channel])) : 0;
}

}  // namespace ft
