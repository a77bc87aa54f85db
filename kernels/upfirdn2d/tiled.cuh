// upfirdn2d on planar rows of any alignment, through shared memory.
//
// A block owns one tile of one plane, or several whole planes where they are small. It stages the tile's
// inputs, padded with zeros, so that each thread reads its patch with aligned vectors and no bounds. The
// tile's size is an argument, which lets the host cut any plane into equal parts without a new compile.
//
// kChunk and kShifted: see stage.cuh. Patches read kRead elements at a time, and their first input lies
// kLead into the first. They store kStore at a time; with kStageOutput, to shared memory first.
// A filter too large for registers is applied in kPasses, each with every kPasses-th row of it.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/stage.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct TiledParams {
  ReadAhead ahead;
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor tiles_x;
  Divisor tiles_y;
  Divisor patches_x;  // per tile
  Divisor patches_y;
  Staging staging;
  int tile_planes;  // above 1 only where a tile holds whole planes
  // Shared memory holds the weights, the input, then the output. Offsets are in bytes.
  int input_offset;
  int output_offset;
  int output_pitch;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

// `shift` is 1 where the staged row lies one element to the right.
FT_INLINE void read_staged_row(const T* staged, int shift, Sum* row) {
  Pack<T, kRead> packs[divide_up(kLead + AxisX::kInputs, kRead)];
  read_staged<kLead + AxisX::kInputs, kShifted>(staged, shift, packs);
  FT_UNROLL
  for (int k = 0; k < AxisX::kInputs; ++k) row[k] = element_of(packs, kLead + k);
}

// `staged` is the patch's first row, `shift` that row's, and `shift_step` the change from row to row.
template <class Store>
FT_INLINE void make_patch(const Sum* staged_weights, Sum gain, const T* staged, int pitch, int shift,
                          int shift_step, Store store) {
  Sum sums[kPatchY][kPatchX] = {};
  const auto read = [&](int i, Sum* row) {
    read_staged_row(staged + i * pitch, kShifted ? shift ^ (i & shift_step) : 0, row);
  };
  if constexpr (kPasses == 1) {
    Sum weights[kWeights];
    FT_UNROLL
    for (int i = 0; i < kWeights; ++i) weights[i] = staged_weights[i];
    add_patch<AxisX, AxisY, 1, kSeparable>(weights, gain, sums, read, [&](int j) { store(j, sums[j]); });
  } else {
    // Within a pass, the input rows that matter lie kDownY apart, as the outputs do.
    constexpr int kRows = kTapsY / kPasses;
    FT_NO_UNROLL
    for (int pass = 0; pass < kPasses; ++pass) {
      Sum weights[kRows * kTapsX];
      FT_UNROLL
      for (int i = 0; i < kRows * kTapsX; ++i) {
        weights[i] = staged_weights[(i / kTapsX * kPasses + pass) * kTapsX + i % kTapsX];
      }
      add_patch<AxisX, PatchAxis<1, 1, kRows, 0, kPatchY>, 1, false>(
          weights, gain, sums, [&](int i, Sum* row) { read(pass + i * kDownY, row); }, [](int) {});
    }
    FT_UNROLL
    for (int j = 0; j < kPatchY; ++j) store(j, sums[j]);
  }
}

extern "C" __global__ void __launch_bounds__(kMaxThreads)
    upfirdn2d_tiled(const void* __restrict__ input,   // T[N, C, H, W], with contiguous rows
                    const void* __restrict__ filter,  // Tap[kTapsY, kTapsX]; [kTapsX] if separable; or null
                    void* __restrict__ output,        // T[N, C, out H, out W], with contiguous rows
                    const TiledParams p) {
  p.ahead.start(input);
  int group = block_index();
  const int first_patch_x = p.tiles_x.divmod(group) * p.patches_x.value;
  const int first_patch_y = p.tiles_y.divmod(group) * p.patches_y.value;
  const int first_plane = group * p.tile_planes;
  const int planes = lesser(p.tile_planes, p.output.planes - first_plane);

  const T* tile_input = static_cast<const T*>(input) + p.input.offset(blockIdx.y, first_plane);
  const int in_x = p.first_x + first_patch_x * AxisX::kStep;
  const int in_y = p.first_y + first_patch_y * AxisY::kStep;
  const int window_x = in_x & -kChunk;
  T* staged_input = reinterpret_cast<T*>(shared_memory() + p.input_offset);
  stage_window<kChunk, kShifted>(tile_input, planes, p.input, window_x, in_y, p.staging, staged_input);

  const auto gain = static_cast<Sum>(p.gain);
  Sum* staged_weights = reinterpret_cast<Sum*>(shared_memory());
  for (int i = thread_index(); i < kWeights; i += block_threads())
    staged_weights[i] = weight_at(filter, i, gain);

  const int out_x = first_patch_x * kPatchX;
  const int out_y = first_patch_y * kPatchY;
  const int columns = lesser(p.patches_x.value * kPatchX, p.output.width - out_x);
  const int rows = lesser(p.patches_y.value * kPatchY, p.output.height - out_y);
  T* tile_output = static_cast<T*>(output) + p.output.offset(blockIdx.y, first_plane) +
                   static_cast<i64>(out_y) * p.output.row_stride + out_x;
  T* staged_output =
      reinterpret_cast<T*>(shared_memory() + p.output_offset) + misalignment<16 / sizeof(T)>(tile_output);

  int plane = thread_index();
  const int patch_x = p.patches_x.divmod(plane);
  const int patch_y = p.patches_y.divmod(plane);
  const int x = patch_x * kPatchX;
  const int y = patch_y * kPatchY;
  const int row = patch_y * AxisY::kStep;
  const T* patch = staged_input + (plane * p.staging.rows.value + row) * p.staging.pitch +
                   (in_x - window_x - kLead) + patch_x * AxisX::kStep;
  const int shift = misalignment<2>(tile_input + plane * p.input.plane_stride +
                                    static_cast<i64>(in_y + row) * p.input.row_stride);
  T* first_output = kStageOutput ? staged_output + (plane * rows + y) * p.output_pitch + x
                                 : tile_output + plane * p.output.plane_stride +
                                       static_cast<i64>(y) * p.output.row_stride + x;
  wait_for_copies();
  __syncthreads();

  if (plane < planes && x < columns && y < rows) {
    make_patch(staged_weights, gain, patch, p.staging.pitch, shift, p.input.row_stride & 1,
               [&](int j, const Sum* values) {
                 T* address = kStageOutput ? first_output + j * p.output_pitch
                                           : first_output + static_cast<i64>(j) * p.output.row_stride;
                 store_run<kStore, kPatchX>(address, values, y + j < rows ? columns - x : 0);
               });
  }
  if constexpr (kStageOutput) {
    __syncthreads();
    copy_out(staged_output, p.output_pitch, tile_output, p.output.row_stride, planes * rows, columns);
  }
}

}  // namespace ft

#endif
