// upfirdn2d with a large 2-D filter on planar 16-bit rows, as matrix products on the tensor cores.
//
// Every cell of 4 by 2 outputs is the same dense matrix times the inputs under it. A product takes 16 cells
// and 16 of those inputs: a step along a band of kBandRows rows, which is as far as one cell lies below
// another. Four lanes share a patch, two cells wide, and go down it band by band, so each input is read from
// shared memory once.
//
// Inputs go in as they are. Each weight is a sum of kPieces values of the tensor's type, which keeps
// float32's precision. Making those is costly, so a block keeps them in registers and takes many tiles.
//
// An infinity or a NaN makes the whole of each cell that reads it NaN, because the matrix has zeros and
// pieces of opposite sign. A lane that has seen one recomputes those outputs at the end, tap by tap.
//
// kChunk and kShifted: see stage.cuh. Lanes read kRead elements at a time; a patch's first lies kLead into
// them.
#pragma once

#include "kernels/common/stage.cuh"
#include "kernels/common/views.cuh"

namespace ft {

// The outputs that are the 8 columns of a product.
constexpr int kCellX = 4;
constexpr int kCellY = 2;

struct TensorCoreParams {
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
  int tiles;
  unsigned zeros[2];  // see make_patch
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/mma.cuh"
#include "kernels/common/non_finite.cuh"
#include "kernels/common/warp.cuh"
#include "kernels/upfirdn2d/patch.cuh"

namespace ft {

constexpr int kCells = kPatchY / kCellY;
constexpr int kBandRows = kCellY * kDownY / kUpY;
constexpr int kCellWords = kCellX * kDownX / kUpX / 2;  // from the left cell to the right one
using Weights = unsigned[kBands * kSteps][kPieces][2];

// Lane t of a patch takes one row of each band, and a run of 4 columns per step.
FT_INLINE int row_of(int lane) { return lane % kBandRows; }
FT_INLINE int column_of(int lane) { return lane % 4 / kBandRows * 4 * kSteps; }

FT_INLINE float tap_at(const Tap* filter, int y, int x) {
  if (!within(y, kTapsY) || !within(x, kTapsX)) return 0;
  return weight_at(filter, y * kTapsX + x, 1);
}

FT_INLINE float power_of_two(int exponent) { return reinterpreted<float>((127 + exponent) << 23); }

// The power of two that takes the largest weight to 2^13, so that small pieces are still normal halves.
FT_INLINE int scale_exponent(const Tap* filter) {
  if (kType != 0) return 0;
  unsigned largest = 20;
  FT_NO_UNROLL
  for (int i = thread_index() % 32; i < kWeights; i += 32) {
    largest = greater(largest, reinterpreted<unsigned>(weight_at(filter, i, 1)) >> 23 & 0xFFU);
  }
  FT_UNROLL
  for (int apart = 16; apart > 0; apart /= 2) largest = greater(largest, exchange(largest, apart));
  return 140 - static_cast<int>(largest);
}

// The block works out each word once, and shares them through shared memory.
FT_INLINE void make_weights(const Tap* filter, float scale, Weights& weights) {
  auto* words = reinterpret_cast<unsigned*>(shared_memory());
  FT_UNROLL_BY_4
  for (int i = thread_index(); i < kBands * kSteps * 64; i += block_threads()) {
    const int lane = i / 2 % 32;
    const int step = i / 64;
    const int y = AxisY::tap(step / kSteps * kBandRows + row_of(lane), lane / 4 / kCellX);
    const int x = AxisX::tap(column_of(lane) + step % kSteps * 4 + i % 2 * 2 - kLead % 2, lane / 4 % kCellX);
    float low = tap_at(filter, y, x) * scale;
    float high = tap_at(filter, y, x + kUpX) * scale;
    FT_UNROLL
    for (int piece = 0; piece < kPieces; ++piece) {
      const unsigned word = narrow_pair<T>(low, high);
      words[(step * kPieces + piece) * 64 + i % 64] = word;
      low -= widen_half_of<T>(word, 0);
      high -= widen_half_of<T>(word, 1);
    }
  }
  __syncthreads();
  FT_UNROLL
  for (int i = 0; i < kBands * kSteps * kPieces; ++i) {
    const auto pair = load_pack<2>(words + i * 64 + thread_index() % 32 * 2);
    weights[i / kPieces][i % kPieces][0] = pair.words[0];
    weights[i / kPieces][i % kPieces][1] = pair.words[1];
  }
}

// `staged` is the lane's place in the first band, and `shift` that row's. `store(cell, sums)` takes each row
// of cells.
//
// A left factor needs its words in adjacent registers. Left alone, the compiler moves them there again for
// each product. It cannot see through `zeros`, and so makes each factor once.
template <class Store>
FT_INLINE void make_patch(const Weights& weights, const T* staged, int pitch, int shift, int shift_step,
                          const unsigned (&zeros)[2], Store store) {
  constexpr int kColumns = kLead / 2 * 2 + 2 * kCellWords + 4 * kSteps;
  float sums[kCells][4] = {};
  FT_UNROLL
  for (int band = 0; band < kCells + kBands - 1; ++band) {
    Pack<T, kRead> packs[divide_up(kColumns, kRead)];
    read_staged<kColumns, kShifted>(staged + band * kBandRows * pitch,
                                    shift ^ (band * kBandRows & shift_step), packs);
    const auto word = [&](int w, int side) {
      w += kLead / 2 + side * kCellWords;
      return packs[w / (kRead / 2)].words[w % (kRead / 2)] ^ zeros[side];
    };
    FT_UNROLL
    for (int i = 0; i < kSteps * kPieces * kBands; ++i) {
      const int step = i / kBands / kPieces;
      const int cell = band - i % kBands;
      if (cell < 0 || cell >= kCells) continue;
      multiply_add<T>({word(2 * step, 0), word(2 * step, 1), word(2 * step + 1, 0), word(2 * step + 1, 1)},
                      weights[i % kBands * kSteps + step][i / kBands % kPieces], sums[cell]);
    }
    if (band >= kBands - 1) store(band - kBands + 1, sums[band - kBands + 1]);
    sync_warp();  // or the compiler loads later bands early, and spills
  }
}

// Recomputes outputs (y, x) and (y, x + 1) of a plane from global memory, unless they are finite. x is even.
FT_INLINE void recompute_pair(const TensorCoreParams& p, const T* input, const Tap* filter, T* output, int y,
                              int x) {
  using Pair = PatchAxis<kUpX, kDownX, kTapsX, kPhaseX, 2>;
  const int count = y < p.output.height ? lesser(p.output.width - x, 2) : 0;
  output += static_cast<i64>(y) * p.output.row_stride + x;
  if (count <= 0 || is_finite(widen(output[0]))) return;
  const int left = p.first_x + x / 2 * Pair::kStep;
  const int top = p.first_y + y / kCellY * kBandRows;
  float sums[2] = {};
  FT_NO_UNROLL
  for (int i = AxisY::first_input(y % kCellY); AxisY::tap(i, y % kCellY) < kTapsY; ++i) {
    if (!within(top + i, p.input.height)) continue;
    const T* line = input + static_cast<i64>(top + i) * p.input.row_stride + left;
    float row[Pair::kInputs];
    float taps[kTapsX];
    FT_UNROLL
    for (int k = 0; k < Pair::kInputs; ++k) row[k] = within(left + k, p.input.width) ? widen(line[k]) : 0;
    FT_UNROLL
    for (int k = 0; k < kTapsX; ++k) taps[k] = weight_at(filter, AxisY::tap(i, y % kCellY) * kTapsX + k, 1);
    add_filtered_row<Pair, 1>(taps, row, sums);
    if (is_nan(sums[0]) && is_nan(sums[1])) break;
  }
  for (float& sum : sums) sum *= static_cast<float>(p.gain);
  store_run<1, 2>(output, sums, count);
}

// Goes over this lane's outputs in all of the block's tiles. It runs after the last tile, so that it
// takes no registers from the main loop.
FT_INLINE void recompute_outputs(const TensorCoreParams& p, const T* input, const Tap* filter, T* output) {
  const int thread = opaque(thread_index());
  const int lane = thread % 4;
  FT_NO_UNROLL
  for (int tile = block_index(); tile < p.tiles; tile += static_cast<int>(gridDim.x)) {
    int group = tile;
    int plane = thread / 4;
    const int x =
        (p.tiles_x.divmod(group) * p.patches_x.value + p.patches_x.divmod(plane)) * kPatchX + lane % 2 * 2;
    const int y =
        (p.tiles_y.divmod(group) * p.patches_y.value + p.patches_y.divmod(plane)) * kPatchY + lane / 2;
    if (plane >= p.tile_planes || group * p.tile_planes + plane >= p.output.planes) continue;
    plane += group * p.tile_planes;
    FT_NO_UNROLL
    for (int pair = 0; pair < 2 * kCells; ++pair) {
      recompute_pair(p, input + p.input.offset(blockIdx.y, plane), filter,
                     output + p.output.offset(blockIdx.y, plane), y + pair / 2 * kCellY,
                     x + pair % 2 * kCellX);
    }
  }
}

// Blocks have at most 256 threads. A higher bound holds the compiler to 128 or 168 registers, where a few
// more would cost a quarter or a third of the warps.
constexpr int kWeightRegisters = sizeof(Weights) / 4;
constexpr int kBound = kWeightRegisters <= 80 ? 512 : kWeightRegisters <= 120 && !kShifted ? 384 : 256;

extern "C" __global__ void __launch_bounds__(kBound)
    upfirdn2d_tensor_core(const T* __restrict__ input,     // [N, C, H, W], with contiguous rows
                          const Tap* __restrict__ filter,  // [kTapsY, kTapsX]
                          T* __restrict__ output,          // [N, C, out H, out W], with contiguous rows
                          const TensorCoreParams p) {
  const int exponent = scale_exponent(filter);
  const float gain = static_cast<float>(p.gain) * power_of_two(-exponent);
  Weights pieces;
  make_weights(filter, power_of_two(exponent), pieces);

  const int lane = thread_index() % 4;
  int plane = thread_index() / 4;
  const int patch_x = p.patches_x.divmod(plane);
  const int patch_y = p.patches_y.divmod(plane);
  T* staged = reinterpret_cast<T*>(shared_memory());
  bool finite = true;
  FT_NO_UNROLL
  for (int tile = block_index(); tile < p.tiles; tile += static_cast<int>(gridDim.x)) {
    int group = tile;
    const int first_patch_x = p.tiles_x.divmod(group) * p.patches_x.value;
    const int first_patch_y = p.tiles_y.divmod(group) * p.patches_y.value;
    const int first_plane = group * p.tile_planes;
    const int planes = lesser(p.tile_planes, p.output.planes - first_plane);
    const T* tile_input = input + p.input.offset(blockIdx.y, first_plane);
    const int in_x = p.first_x + first_patch_x * AxisX::kStep;
    const int in_y = p.first_y + first_patch_y * AxisY::kStep;
    const int window_x = in_x & -kChunk;
    __syncthreads();
    stage_window<kChunk, kShifted>(tile_input, planes, p.input, window_x, in_y, p.staging, staged);

    // Lanes with no patch still take part in the products, on the last plane's inputs.
    const int own_plane = lesser(plane, planes - 1);
    const int row = patch_y * AxisY::kStep + row_of(lane);
    const int x = (first_patch_x + patch_x) * kPatchX + lane % 2 * 2;
    const int y = (first_patch_y + patch_y) * kPatchY + lane / 2;
    const int rows = plane < planes ? p.output.height - y : 0;
    T* patch_output = output + p.output.offset(blockIdx.y, first_plane + own_plane) +
                      static_cast<i64>(y) * p.output.row_stride + x;
    wait_for_copies();
    __syncthreads();
    make_patch(pieces,
               staged + (own_plane * p.staging.rows.value + row) * p.staging.pitch +
                   (in_x - window_x - kLead) + patch_x * AxisX::kStep + column_of(lane),
               p.staging.pitch,
               misalignment<2>(tile_input + own_plane * p.input.plane_stride +
                               static_cast<i64>(in_y + row) * p.input.row_stride),
               p.input.row_stride & 1, p.zeros, [&](int cell, const float* sums) {
                 // Together these cells take in every input of the patch.
                 if (cell % kBands == 0 || cell == kCells - 1) finite &= is_finite(sums[0] + sums[2]);
                 T* line = patch_output + static_cast<i64>(cell * kCellY) * p.output.row_stride;
                 FT_UNROLL
                 for (int side = 0; side < 2; ++side) {
                   const float values[2] = {sums[2 * side] * gain, sums[2 * side + 1] * gain};
                   store_run<kStore, 2>(line + side * kCellX, values,
                                        cell * kCellY < rows ? p.output.width - x - side * kCellX : 0);
                 }
               });
  }
  if (!finite) recompute_outputs(p, input, filter, output);
}

}  // namespace ft

#endif
