// upfirdn2d on channels-last tensors: vectors run along the channels, so any width is aligned.
//
// A thread makes one patch of pixels for kLanes adjacent channels, without shared memory. A block takes
// consecutive patches, which are numbered along the channels, then along rows of patches, then down, then
// through the batch.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct ChannelsParams {
  ReadAhead ahead;
  ChannelsView input;
  ChannelsView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor groups;  // of kLanes channels
  Divisor patches_x;
  Divisor patches_y;
  int batch;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

struct RawRow {
  Pack<T, kLanes> pixels[AxisX::kInputs];
};

extern "C" __global__ void __launch_bounds__(256) upfirdn2d_channels(
    const T* __restrict__ input,     // [N, C, H, W], with contiguous channels
    const Tap* __restrict__ filter,  // [kTapsY, kTapsX]; [kTapsX] if separable; null if absent
    T* __restrict__ output,          // [N, C, out H, out W], with contiguous channels
    const ChannelsParams p) {
  p.ahead.start(input);
  int image = block_index() * block_threads() + thread_index();
  const int channel = p.groups.divmod(image) * kLanes;
  const int patch_x = p.patches_x.divmod(image);
  const int patch_y = p.patches_y.divmod(image);
  if (image >= p.batch) return;

  const int in_x = p.first_x + patch_x * AxisX::kStep;
  const int in_y = p.first_y + patch_y * AxisY::kStep;
  const int out_x = patch_x * kPatchX;
  const int out_y = patch_y * kPatchY;
  input += p.input.offset(image, in_y, in_x) + channel;
  output += p.output.offset(image, out_y, out_x) + channel;

  stream_patch<RawRow, kLanes>(
      filter, static_cast<Sum>(p.gain),
      [&](int i, RawRow& raw) {
        FT_UNROLL
        for (int k = 0; k < AxisX::kInputs; ++k) {
          const bool valid = within(in_y + i, p.input.height) & within(in_x + k, p.input.width);
          raw.pixels[k] = load_pack<kLanes>(input + p.input.offset(0, i, k), valid);
        }
      },
      [](const RawRow& raw, int k) { return element_of(raw.pixels, k); },
      [&](int j, const Sum* values) {
        FT_UNROLL
        for (int k = 0; k < kPatchX; ++k) {
          if ((out_y + j < p.output.height) & (out_x + k < p.output.width)) {
            store_pack<kLanes>(output + p.output.offset(0, j, k), values + k * kLanes);
          }
        }
      });
}

}  // namespace ft

#endif
