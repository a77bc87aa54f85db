// The forward of the nearest modes, on any strides. It does no arithmetic on values, so every bit is kept.
//
// A thread copies kPatchY rows of kPatchX pixels, each of kLanes adjacent channels. Planar rows are stored
// as one vector; kPatchX is above 1 only where that is aligned.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct NearestAxis {
  float scale;
  float shift;  // 0, or a half for nearest-exact
  int last;

  [[nodiscard]] FT_INLINE int input(int output) const {
    return lesser(static_cast<int>((static_cast<float>(output) + shift) * scale), last);
  }
};

struct NearestParams {
  ReadAhead ahead;
  StridedView input;
  StridedView output;
  PatchGrid grid;
  NearestAxis x;
  NearestAxis y;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"

namespace ft {

using T = Element<kType>;
using Index = Choose<kWideIndex, i64, int>::Type;

struct alignas(sizeof(T) * kLanes * kPatchX) Row {
  Pack<T, kLanes> pixels[kPatchX];
};

extern "C" __global__ void __launch_bounds__(256)
    interpolate_nearest(const void* __restrict__ input,  // T[N, C, H, W]
                        void* __restrict__ output,       // T[N, C, out H, out W]
                        const NearestParams p) {
  p.ahead.start(input);
  const Index patch = static_cast<Index>(block_index()) * block_threads() + thread_index();
  if (patch >= static_cast<Index>(p.grid.patches)) return;
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(patch);
  const T* plane = static_cast<const T*>(input) + p.input.offset<Index>(at.image, at.channel * kLanes, 0, 0);
  T* corner = static_cast<T*>(output) +
              p.output.offset<Index>(at.image, at.channel * kLanes, at.y * kPatchY, at.x * kPatchX);

  Row rows[kPatchY];
  FT_UNROLL
  for (int y = 0; y < kPatchY; ++y) {
    FT_UNROLL
    for (int x = 0; x < kPatchX; ++x) {
      rows[y].pixels[x] = load_pack<kLanes>(
          plane + p.input.offset<Index>(0, 0, p.y.input(at.y * kPatchY + y), p.x.input(at.x * kPatchX + x)));
    }
  }
  FT_UNROLL
  for (int y = 0; y < kPatchY; ++y) {
    if (at.y * kPatchY + y >= p.output.sizes[2]) return;
    using Vector = Pack<T, kLanes * kPatchX>;
    *reinterpret_cast<Vector*>(corner + p.output.offset<Index>(0, 0, y, 0)) = reinterpreted<Vector>(rows[y]);
  }
}

}  // namespace ft

#endif
