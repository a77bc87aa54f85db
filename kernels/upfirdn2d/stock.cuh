// upfirdn2d in the classic small scheme, as a baseline: a block stages one tile of one plane in shared
// memory, and each of its 256 threads makes one output at a time.
//
// A block's x is the tile and the minor index, and it visits loop_major planes.
// Constants: kInputType, kOutputType, kTileW, kTileH, and per axis kUp, kDown and kTaps.

#include "kernels/common/gpu.cuh"
#include "kernels/upfirdn2d/gather.cuh"

namespace ft {

using In = Element<kInputType>;
using Out = Element<kOutputType>;
using Sum = Accumulator<In>;

constexpr int kThreads = 256;
constexpr int kReachX = divide_up(kTapsX, kUpX);  // samples under one window, at most
constexpr int kReachY = divide_up(kTapsY, kUpY);
constexpr int kStagedW = divide_up((kTileW - 1) * kDownX, kUpX) + kReachX;
constexpr int kStagedH = divide_up((kTileH - 1) * kDownY, kUpY) + kReachY;

extern "C" __global__ void __launch_bounds__(kThreads) upfirdn2d_stock(
    const In* __restrict__ input,     // [N, C, H, W]
    const void* __restrict__ filter,  // [y.taps, x.taps] of float or double, by filter_bytes; or null
    Out* __restrict__ output,         // [N, C, out H, out W]
    const LargeParams p) {
  const GatherParams& g = p.gather;
  Sum* taps = reinterpret_cast<Sum*>(shared_memory());
  Sum* staged = taps + kTapsY * kTapsX;
  for (int i = thread_index(); i < kTapsY * kTapsX; i += kThreads) taps[i] = g.weight<Sum>(filter, i);

  const auto minor = static_cast<int>(p.minor);
  const auto tiles_x = static_cast<int>(divide_up<i64>(g.output.sizes[3], kTileW));
  const int tile_x = block_index() / minor % tiles_x * kTileW;
  const int tile_y = block_index() / minor / tiles_x * kTileH;
  const int start_x = tile_x * kDownX - static_cast<int>(g.x.before);
  const int start_y = tile_y * kDownY - static_cast<int>(g.y.before);
  const int in_x = divide_up(start_x, kUpX);
  const int in_y = divide_up(start_y, kUpY);

  const i64 first = static_cast<i64>(blockIdx.z) * p.loop_major;
  for (i64 major = first; major < lesser(first + p.loop_major, p.major); ++major) {
    const i64 plane = major * minor + block_index() % minor;
    const In* input_plane = input + g.input.plane_offset(plane);
    Out* output_plane = output + g.output.plane_offset(plane);
    __syncthreads();
    for (int i = thread_index(); i < kStagedH * kStagedW; i += kThreads) {
      const int y = in_y + i / kStagedW;
      const int x = in_x + i % kStagedW;
      const bool real =
          within(y, static_cast<int>(g.input.sizes[2])) && within(x, static_cast<int>(g.input.sizes[3]));
      staged[i] = real ? widen(input_plane[y * g.input.strides[2] + x * g.input.strides[3]]) : 0;
    }
    __syncthreads();
    for (int i = thread_index(); i < kTileH * kTileW; i += kThreads) {
      const int y = tile_y + i / kTileW;
      const int x = tile_x + i % kTileW;
      if (y >= g.output.sizes[2] || x >= g.output.sizes[3]) continue;
      const int window_y = start_y + i / kTileW * kDownY;
      const int window_x = start_x + i % kTileW * kDownX;
      const int row = divide_up(window_y, kUpY);
      const int column = divide_up(window_x, kUpX);
      const Sum* samples = staged + (row - in_y) * kStagedW + (column - in_x);
      const int first_tap_y = row * kUpY - window_y;
      const int first_tap_x = column * kUpX - window_x;
      Sum sum = 0;
      FT_UNROLL
      for (int k = 0; k < kReachY * kReachX; ++k) {
        const int tap_y = first_tap_y + k / kReachX * kUpY;
        const int tap_x = first_tap_x + k % kReachX * kUpX;
        if ((kTapsY % kUpY == 0 || tap_y < kTapsY) && (kTapsX % kUpX == 0 || tap_x < kTapsX))
          sum += taps[tap_y * kTapsX + tap_x] * samples[k / kReachX * kStagedW + k % kReachX];
      }
      output_plane[y * g.output.strides[2] + x * g.output.strides[3]] =
          narrow<Out>(sum * static_cast<Sum>(g.gain));
    }
  }
}

}  // namespace ft
