// upfirdn2d on planar rows, straight from global memory to registers and back.
//
// A thread makes one patch. Patches are numbered along rows, then down, then across planes, so no thread
// idles whatever the size. Neighbours share inputs through the L1 cache, not through shared memory.
//
// Loads take kLoad elements and stores kStore, as many as alignment allows. A patch's first input lies
// kLead elements into its first load.

#include "kernels/upfirdn2d/direct_params.cuh"
#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

constexpr int kPacks = divide_up(kLead + AxisX::kInputs, kLoad);

struct RawRow {
  Pack<T, kLoad> packs[kPacks];
};

FT_KERNEL(DirectParams, 256) {
  p.ahead.start(source);
  int plane = block_index() * block_threads() + thread_index();
  const int patch_x = p.patches_x.peel(plane);
  const int patch_y = p.patches_y.peel(plane);
  if (plane >= p.output.planes) return;

  const int in_x = p.first_x - kLead + patch_x * AxisX::kStep;
  const int in_y = p.first_y + patch_y * AxisY::kStep;
  const int out_x = patch_x * kPatchX;
  const int out_y = patch_y * kPatchY;
  const T* input = static_cast<const T*>(source) + p.input.offset(blockIdx.y, plane) +
                   static_cast<i64>(in_y) * p.input.row_stride + in_x;
  T* output = static_cast<T*>(target) + p.output.offset(blockIdx.y, plane) +
              static_cast<i64>(out_y) * p.output.row_stride + out_x;

  stream_patch<RawRow, 1>(
      weights, static_cast<Sum>(p.gain),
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
