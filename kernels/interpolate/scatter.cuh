// A backward by scattering, as a baseline: each incoming value is added, atomically, to every input
// position that the forward read for it. The order of those additions, and so the result's bits, differ
// from run to run.
//
// A block owns a tile of loop_x times its width; a thread takes its pixels through loop_major planes.
// Constants: kType, and kSumType for the tensor that is added to.
#pragma once

#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

struct ScatterParams {
  StridedView input;  // the gradient that comes in
  StridedView sums;
  Bands x;  // the forward's, an output to a group
  Bands y;
  i64 tiles_x;
  i64 tiles_y;
  i64 loop_x;
  i64 loop_major;

  // Hands each share of one incoming value to add(offset into the plane of sums, share).
  template <class Sum, class Add>
  FT_INLINE void scatter(const void* constants, int row, int column, Sum value, Add add) const {
    const Sum* down = y.weights<Sum>(constants, row);
    const Sum* across = x.weights<Sum>(constants, column);
    const i64 corner = sums.offset<i64>(0, 0, y.start(row), x.start(column));
    for (int j = 0; j < y.span; ++j) {
      for (int i = 0; i < x.span; ++i) {
        if (down[j] != 0 && across[i] != 0)
          add(corner + sums.offset<i64>(0, 0, j, i), value * down[j] * across[i]);
      }
    }
  }
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"

namespace ft {

using T = Element<kType>;
using Stored = Element<kSumType>;

extern "C" __global__ void __launch_bounds__(1024)
    interpolate_scatter(const T* __restrict__ input,  // [N, C, H, W]: the gradient that comes in
                        const Accumulator<T>* __restrict__ weights,  // the forward's bands of both axes
                        Stored* __restrict__ sums,  // [N, C, out H, out W], zero at the start
                        const ScatterParams p) {
  const i64 tile = block_index();
  const auto row = static_cast<int>(tile / p.tiles_x % p.tiles_y * blockDim.y + threadIdx.y);
  const i64 first_plane = tile / p.tiles_x / p.tiles_y * p.loop_major;
  const i64 end_plane = lesser(first_plane + p.loop_major, p.input.sizes[0] * p.input.sizes[1]);
  for (int k = 0; k < p.loop_x; ++k) {
    const auto column =
        static_cast<int>((tile % p.tiles_x * p.loop_x + k) * block_threads() + thread_index());
    if (row >= p.input.sizes[2] || column >= p.input.sizes[3]) return;
    i64 image = first_plane / p.input.sizes[1];
    i64 channel = first_plane % p.input.sizes[1];
    for (i64 plane = first_plane; plane < end_plane; ++plane) {
      Stored* plane_sums = sums + p.sums.offset<i64>(image, channel, 0, 0);
      const T value = input[p.input.offset<i64>(image, channel, row, column)];
      p.scatter(weights, row, column, widen(value), [&](i64 offset, Accumulator<T> share) {
        add_atomically(plane_sums + offset, narrow<Stored>(share));
      });
      if (++channel == p.input.sizes[1]) {
        channel = 0;
        ++image;
      }
    }
  }
}

}  // namespace ft

#endif
