// filtered_lrelu as its kernels see it, on the host and the GPU.
//
// Each direction has the same three steps. The input is upsampled to the middle image. That goes through the
// gate: the activation, or a product with the derivative that the state names. Then it is downsampled. The
// backward exchanges the two filters and their factors.
#pragma once

#include "kernels/common/views.cuh"

namespace ft {

enum GateKind { kActivate, kActivateAndRecord, kScaleByState };

enum FilterKind { kNoFilter, kSeparable, kFull };

// Along one axis, target t is the sum over s of weight[up * s + shift - down * t] * source[s], where that tap
// exists.
struct FirPass {
  int up = 1;
  int down = 1;
  int taps = 1;
  int shift = 0;

  [[nodiscard]] constexpr int tap(int source, int target) const {
    return up * source + shift - down * target;
  }
  // The sources that the first `targets` read. The shift is below `up`, so none reads a negative one.
  [[nodiscard]] constexpr int span(int targets) const {
    return greater(divide_down(down * (targets - 1) + taps - 1 - shift, up) + 1, 1);
  }
};

// middle[m] sums up_weight[up * i + up_pad - m] * input[i], and output[o] sums
// down_weight[m + down_pad - down * o] * middle[m]. Outside what the state covers, the middle image is zero
// or is not read.
struct LreluAxis {
  i64 input;
  i64 output;
  i64 up_pad;
  i64 down_pad;
};

// The state's bits, as in operators/filtered_lrelu.hpp.
constexpr unsigned kPositive = 1;
constexpr unsigned kClamped = 2;

template <class Sum>
struct Gate {
  Sum gain;
  Sum sloped;  // the gain times the slope
  Sum clamp;   // infinity for none
};

// In both types of sums, since the compiler would convert after each choice between two of the numbers.
struct Gates : Gate<double>, Gate<float> {
  float slope;
};

// What every family's parameters hold.
struct LreluParams {
  StridedView input;
  StridedView output;
  StridedView state;
  LreluAxis x;
  LreluAxis y;
  Gates gates;
  // For the weights, along each axis. They keep the middle image about as large as the input.
  double up_scale;
  double down_scale;
};

}  // namespace ft
