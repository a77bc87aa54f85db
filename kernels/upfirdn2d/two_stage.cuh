// upfirdn2d with a long separable filter, in two stages of one launch.
//
// A patch that did both axes would filter all the rows of its halo again, most of its work once the
// filter is longer than the patch. Here a block first filters columns, straight from global memory into
// shared memory, kLoad columns by kPatchY rows a thread. Then it filters those rows, kPatchX outputs a
// thread, reading kRead values at a time; a patch's first lies kLead into them.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct TwoStageParams {
  ReadAhead ahead;
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor tiles_x;
  Divisor tiles_y;
  Divisor patches_x;  // per tile
  int patches_y;
  int vectors;  // of kLoad columns, in a row between the stages
  int pitch;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/upfirdn2d/line.cuh"

namespace ft {

FT_INLINE void filter_row(const Sum* taps, Sum gain, const Sum* staged, T* output, int count) {
  constexpr int kPacks = divide_up(kLead + AxisX::kInputs, kRead);
  Pack<Sum, kRead> packs[kPacks];
  FT_UNROLL
  for (int v = 0; v < kPacks; ++v) packs[v] = load_pack<kRead>(staged + v * kRead);
  Sum row[AxisX::kInputs];
  FT_UNROLL
  for (int k = 0; k < AxisX::kInputs; ++k) row[k] = element_of(packs, kLead + k);
  Sum sums[kPatchX] = {};
  add_filtered_row<AxisX, 1>(taps, row, sums);
  FT_UNROLL
  for (int k = 0; k < kPatchX; ++k) sums[k] *= gain;
  store_run<kStore, kPatchX>(output, sums, count);
}

// Left alone, the compiler takes so many registers for these filters that only two blocks fit.
constexpr int kMinBlocks = sizeof(Sum) == 4 && kWeights > 32 && kWeights <= 64 ? 3 : kEagerLoads;

extern "C" __global__ void __launch_bounds__(256, kMinBlocks)
    upfirdn2d_two_stage(const T* __restrict__ input,     // [N, C, H, W], with contiguous rows
                        const Tap* __restrict__ filter,  // [kTapsX], for both axes
                        T* __restrict__ output,          // [N, C, out H, out W], with contiguous rows
                        const TwoStageParams p) {
  p.ahead.start(input);
  int plane = block_index();
  const int first_patch_x = p.tiles_x.divmod(plane) * p.patches_x.value;
  const int first_patch_y = p.tiles_y.divmod(plane) * p.patches_y;
  const int in_x = p.first_x + first_patch_x * AxisX::kStep;
  const int window_x = in_x & -kLoad;
  const int out_y = first_patch_y * kPatchY;
  const int rows = lesser(p.patches_y * kPatchY, p.output.height - out_y);
  Sum taps[kWeights];
  load_weights(filter, 1, taps);
  Sum* staged = reinterpret_cast<Sum*>(shared_memory());

  // Only the columns inside the plane are filtered; those in the padding are zero.
  const int before = lesser(greater(-window_x / kLoad, 0), p.vectors);
  const int inside = lesser(greater((p.input.width - window_x) / kLoad, 0), p.vectors) - before;
  for (int row = thread_index() / 32; row < rows; row += block_threads() / 32) {
    for (int i = thread_index() % 32; i < (p.vectors - inside) * kLoad; i += 32) {
      staged[row * p.pitch + i + (i < before * kLoad ? 0 : inside * kLoad)] = 0;
    }
  }
  input += p.input.offset(blockIdx.y, plane) + window_x;
  for (int item = thread_index(); item < inside * divide_up(rows, kPatchY); item += block_threads()) {
    const int patch_y = item / inside;
    const int column = (before + item % inside) * kLoad;
    const int y = p.first_y + (first_patch_y + patch_y) * AxisY::kStep;
    Sum* first = staged + patch_y * kPatchY * p.pitch + column;
    filter_line<AxisY, kLoad>(taps, input + static_cast<i64>(y) * p.input.row_stride + column,
                              p.input.row_stride, y, p.input.height, [&](int j, const Sum* values) {
                                store_run<lesser<int>(kLoad, 16 / sizeof(Sum)), kLoad>(first + j * p.pitch,
                                                                                       values, kLoad);
                              });
  }
  __syncthreads();

  output += p.output.offset(blockIdx.y, plane);
  for (int item = thread_index(); item < rows * p.patches_x.value; item += block_threads()) {
    int row = item;
    const int patch_x = p.patches_x.divmod(row);
    const int x = (first_patch_x + patch_x) * kPatchX;
    filter_row(taps, static_cast<Sum>(p.gain),
               staged + row * p.pitch + (in_x - window_x - kLead) + patch_x * AxisX::kStep,
               output + static_cast<i64>(out_y + row) * p.output.row_stride + x, p.output.width - x);
  }
}

}  // namespace ft

#endif
