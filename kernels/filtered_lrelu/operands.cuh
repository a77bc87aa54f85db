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

// Between -limit and limit. A NaN passes.
template <class Real>
FT_INLINE Real clamped_to(Real limit, Real value) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 860
  if constexpr (sizeof(Real) == 4) {
    asm("min.NaN.xorsign.abs.f32 %0, %0, %1;" : "+f"(value) : "f"(limit));
    return value;
  }
#endif
  return fabs(value) > limit ? copysign(limit, value) : value;
}

// Adds the sample's state to `bits` at `place`, or reads it there.
FT_INLINE Sum through_gate(const Gate<Sum>& gate, Sum u, unsigned& bits, int place) {
  if (kReadsState)
    return (bits & kClamped << place) != 0 ? 0
                                           : u * ((bits & kPositive << place) != 0 ? gate.gain : gate.sloped);
  const Sum v = u * (u > 0 ? gate.gain : gate.sloped);
  if (u > 0) bits |= kPositive << place;
  if (fabs(v) > gate.clamp) bits |= kClamped << place;
  return clamped_to(gate.clamp, v);
}

FT_INLINE Sum bias_of(const Bias* bias, i64 channel) {
  return kAddsBias ? static_cast<Sum>(widen(bias[channel])) : 0;
}

}  // namespace ft
