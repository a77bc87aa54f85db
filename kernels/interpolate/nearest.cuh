// The forward of the nearest modes, on any strides. It does no arithmetic on values, so every bit is kept.
//
// A thread copies kPatchY rows of kPatchX pixels, each of kLanes adjacent channels. Planar rows are stored
// as one vector; kPatchX is above 1 only where that is aligned.

#include "kernels/common/gpu.cuh"
#include "kernels/interpolate/nearest_params.cuh"

namespace ft {

using T = Element<kType>;
using Index = Choose<kWideIndex, i64, int>::Type;

struct alignas(sizeof(T) * kLanes * kPatchX) Row {
  Pack<T, kLanes> pixels[kPatchX];
};

FT_KERNEL(NearestParams, 256) {
  p.ahead.start(source);
  const Index patch = static_cast<Index>(block_index()) * block_threads() + thread_index();
  if (patch >= static_cast<Index>(p.grid.patches)) return;
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(patch);
  const T* input = static_cast<const T*>(source) + p.input.offset<Index>(at.image, at.channel * kLanes, 0, 0);
  T* output = static_cast<T*>(target) +
              p.output.offset<Index>(at.image, at.channel * kLanes, at.y * kPatchY, at.x * kPatchX);

  Row rows[kPatchY];
  FT_UNROLL
  for (int y = 0; y < kPatchY; ++y) {
    FT_UNROLL
    for (int x = 0; x < kPatchX; ++x) {
      rows[y].pixels[x] = load_pack<kLanes>(
          input + p.input.offset<Index>(0, 0, p.y.input(at.y * kPatchY + y), p.x.input(at.x * kPatchX + x)));
    }
  }
  FT_UNROLL
  for (int y = 0; y < kPatchY; ++y) {
    if (at.y * kPatchY + y >= p.output.sizes[2]) return;
    using Vector = Pack<T, kLanes * kPatchX>;
    *reinterpret_cast<Vector*>(output + p.output.offset<Index>(0, 0, y, 0)) = reinterpreted<Vector>(rows[y]);
  }
}

}  // namespace ft
