// upfirdn2d on channels-last tensors: vectors run along the channels, so any width is aligned.
//
// A thread makes one patch of pixels for kLanes adjacent channels, without shared memory. Threads are
// numbered along the channels, then along rows of patches, then down, then through the batch.

#include "kernels/upfirdn2d/channels_params.cuh"
#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

struct RawRow {
  Pack<T, kLanes> pixels[AxisX::kInputs];
};

FT_KERNEL(ChannelsParams, 256) {
  p.ahead.start(source);
  int image = block_index() * block_threads() + thread_index();
  const int channel = p.groups.peel(image) * kLanes;
  const int patch_x = p.patches_x.peel(image);
  const int patch_y = p.patches_y.peel(image);
  if (image >= p.batch) return;

  const int in_x = p.first_x + patch_x * AxisX::kStep;
  const int in_y = p.first_y + patch_y * AxisY::kStep;
  const int out_x = patch_x * kPatchX;
  const int out_y = patch_y * kPatchY;
  const T* input = static_cast<const T*>(source) + p.input.offset(image, in_y, in_x) + channel;
  T* output = static_cast<T*>(target) + p.output.offset(image, out_y, out_x) + channel;

  stream_patch<RawRow, kLanes>(
      weights, static_cast<Sum>(p.gain),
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
