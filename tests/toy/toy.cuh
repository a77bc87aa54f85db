// The toy's arithmetic, for the GPU and the CPU, with faults to plant in it.
#pragma once

#include "kernels/common/element.cuh"

namespace ft {

enum ToyFault {
  kNoToyFault,
  kBiasOfALaterChannel,  // 61 further on, which a checker that repeats 61 channels in turn would miss
  kOneOutputOff,
  kOneMaskOff,
  kSetMaskUnwritten,  // leaves out the 255s
  kClearMaskUnwritten,
  kMaskPastTheEnd,
  kTotalWithoutLastSample,
};

// Five axes: N, C, then three of space.
struct ToyParams {
  i64 sizes[5];
  i64 input_strides[5];
  i64 output_strides[5];
  i64 mask_strides[5];
  i64 total_stride;
  float gain;
  int fault;
};

// Does items first, first + step, ... of one channel, and returns the sum of their outputs.
template <class T, class Bias>
FT_INLINE float toy_items(const T* input, const Bias* bias, T* output, unsigned char* mask,
                          const ToyParams& p, i64 channel, i64 first, i64 step) {
  const i64 bias_at = p.fault == kBiasOfALaterChannel && channel + 61 < p.sizes[1] ? channel + 61 : channel;
  const float shift = bias == nullptr ? 0 : widen(bias[bias_at]);
  const i64 count = p.sizes[0] * p.sizes[2] * p.sizes[3] * p.sizes[4];
  float total = 0;
  for (i64 item = first; item < count; item += step) {
    const i64 at[5] = {item / (p.sizes[2] * p.sizes[3] * p.sizes[4]), channel,
                       item / (p.sizes[3] * p.sizes[4]) % p.sizes[2], item / p.sizes[4] % p.sizes[3],
                       item % p.sizes[4]};
    const auto offset = [&](const i64* strides) {
      i64 sum = 0;
      for (int axis = 0; axis < 5; ++axis) sum += at[axis] * strides[axis];
      return sum;
    };
    const bool last = item == count - 1 && channel == p.sizes[1] - 1;
    const float u = p.gain * widen(input[offset(p.input_strides)]) + shift;
    const float y = u * (u < 0 ? -u : u);
    output[offset(p.output_strides)] = narrow<T>(p.fault == kOneOutputOff && last ? y + 0.1F : y);
    if (p.fault != (u > 0 ? kSetMaskUnwritten : kClearMaskUnwritten))
      mask[offset(p.mask_strides)] = (u > 0 ? 255 : 0) ^ (p.fault == kOneMaskOff && last ? 1 : 0);
    if (p.fault == kMaskPastTheEnd && last) mask[offset(p.mask_strides) + 1] = 255;
    if (p.fault != kTotalWithoutLastSample || at[0] + 1 < p.sizes[0]) total += y;
  }
  return total;
}

}  // namespace ft
