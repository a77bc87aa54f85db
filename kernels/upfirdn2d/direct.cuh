// upfirdn2d on planar rows, straight from global memory to registers and back.
//
// A thread makes one patch, and a block consecutive ones. They are numbered along rows, then down, then
// across planes, so no thread idles whatever the size. Neighbours share inputs through the L1 cache, not
// through shared memory.
//
// Loads take kLoad elements and stores kStore, as many as alignment allows. A patch's first input lies
// kLead elements into its first load.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct DirectParams {
  ReadAhead ahead;
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor patches_x;
  Divisor patches_y;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

constexpr int kPacks = divide_up(kLead + AxisX::kInputs, kLoad);

struct RawRow {
  Pack<T, kLoad> packs[kPacks];
};

extern "C" __global__ void __launch_bounds__(256) upfirdn2d_direct(
    const T* __restrict__ input,     // [N, C, H, W], with contiguous rows
    const Tap* __restrict__ filter,  // [kTapsY, kTapsX]; [kTapsX] if separable; null if absent
    T* __restrict__ output,          // [N, C, out H, out W], with contiguous rows
    const DirectParams p) {
  p.ahead.start(input);
  int plane = block_index() * block_threads() + thread_index();
  const int patch_x = p.patches_x.divmod(plane);
  const int patch_y = p.patches_y.divmod(plane);
  if (plane >= p.output.planes) return;

  const int in_x = p.first_x - kLead + patch_x * AxisX::kStep;
  const int in_y = p.first_y + patch_y * AxisY::kStep;
  const int out_x = patch_x * kPatchX;
  const int out_y = patch_y * kPatchY;
  input += p.input.offset(blockIdx.y, plane) + static_cast<i64>(in_y) * p.input.row_stride + in_x;
  output += p.output.offset(blockIdx.y, plane) + static_cast<i64>(out_y) * p.output.row_stride + out_x;

  stream_patch<RawRow, 1>(
      filter, static_cast<Sum>(p.gain),
      [&](int i, RawRow& raw) {
        const T* row = input + static_cast<i64>(i) * p.input.row_stride;
        FT_UNROLL
        for (int v = 0; v < kPacks; ++v) {
          const bool valid = within(in_y + i, p.input.height) & within(in_x + v * kLoad, p.input.width);
          raw.packs[v] = load_pack<kLoad>(row + v * kLoad, valid);
        }
      },
      [](const RawRow& raw, int k) { return element_of(raw.packs, kLead + k); },
      [&](int j, const Sum* values) {
        store_run<kStore, kPatchX>(output + static_cast<i64>(j) * p.output.row_stride, values,
                                   out_y + j < p.output.height ? p.output.width - out_x : 0);
      });
}

}  // namespace ft

#endif
