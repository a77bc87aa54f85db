// What bias_act and its backward do to one element, and how their kernels see the tensors.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// The axes of the tensors, from the slowest in the output's memory to the fastest. Neighbours are joined
// where every tensor allows it, and unit axes fill up the front.
struct JoinedAxes {
  static constexpr int kCount = 5;
  enum : int { kInput, kSaved, kOutput };

  i64 sizes[kCount];
  i64 strides[3][kCount];
  i64 bias_axis;  // -1 where there is no bias, or it has one value
};

template <class Sum>
struct BiasActRule {
  Sum gain;
  Sum sloped;  // the gain times the slope
  Sum clamp;   // a NaN for none
  // For the backward. The saved value times `direction`, plus the bias, has the sign of the activation's
  // input. That times one of the next two is as large as the output before the clamp.
  Sum direction;
  Sum size_above;
  Sum size_below;

  // A ReLU's zero is no product, so it holds for an infinity too.
  template <bool kRelu>
  [[nodiscard]] FT_INLINE Sum forward(Sum x, Sum bias) const {
    const Sum u = x + bias;
    const Sum v = kRelu && u <= 0 ? 0 : u * (u <= 0 ? sloped : gain);
    return greater(lesser(v, clamp), -clamp);  // each keeps its first argument against a NaN
  }

  template <bool kRelu>
  [[nodiscard]] FT_INLINE Sum backward(Sum gradient, Sum saved, Sum bias) const {
    const Sum u = saved * direction + bias;
    const Sum size = u * (u > 0 ? size_above : size_below);
    return size >= clamp || (kRelu && !(u > 0)) ? 0 : gradient * (u > 0 ? gain : sloped);
  }
};

struct BiasActRules : BiasActRule<double>, BiasActRule<float> {};

}  // namespace ft
