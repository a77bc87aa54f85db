// A backward by scattering, as a baseline: each incoming value is added, atomically, to every input
// position that the forward read for it. The order of those additions, and so the result's bits, differ
// from run to run.
//
// A block owns a tile of loop_x times its width; a thread takes its pixels through loop_major planes.
// Constants: kType, and kSumType for the tensor that is added to.

#include "kernels/common/gpu.cuh"
#include "kernels/interpolate/scatter_params.cuh"

namespace ft {

using T = Element<kType>;
using Stored = Element<kSumType>;

FT_KERNEL(ScatterParams, 1024) {
  const i64 tile = block_index();
  const auto row = static_cast<int>(tile / p.tiles_x % p.tiles_y * blockDim.y + threadIdx.y);
  const i64 first_plane = tile / p.tiles_x / p.tiles_y * p.loop_major;
  const i64 end_plane = lesser(first_plane + p.loop_major, p.input.sizes[0] * p.input.sizes[1]);
  for (int k = 0; k < p.loop_x; ++k) {
    const auto column =
        static_cast<int>((tile % p.tiles_x * p.loop_x + k) * block_threads() + thread_index());
    if (row >= p.input.sizes[2] || column >= p.input.sizes[3]) return;
    const T* pixel = static_cast<const T*>(source) + p.input.offset<i64>(0, 0, row, column);
    for (i64 plane = first_plane; plane < end_plane; ++plane) {
      Stored* sums = static_cast<Stored*>(target) + p.sums.plane_offset(plane);
      p.scatter(
          weights, row, column, widen(pixel[p.input.plane_offset(plane)]),
          [&](i64 offset, Accumulator<T> share) { add_atomically(sums + offset, narrow<Stored>(share)); });
    }
  }
}

}  // namespace ft
