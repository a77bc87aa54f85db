// upfirdn2d with any taps, factors and strides, all at run time: the kernel that always applies.
//
// A block's x runs along a row of outputs, minor first, and its y down the rows. A thread makes loop_x
// outputs, a block's width apart, in each of loop_major planes. Where the grid is too small for the
// tensor, blocks stride over it. Constants: kInputType, kOutputType, kWideIndex.

#include "kernels/common/gpu.cuh"
#include "kernels/upfirdn2d/gather.cuh"

namespace ft {

using In = Element<kInputType>;
using Out = Element<kOutputType>;
using Index = Choose<kWideIndex, i64, int>::Type;

FT_INLINE void filter_row(const LargeParams& p, const In* input, const void* filter, Out* output, Index y) {
  const GatherParams& g = p.gather;
  const Window<Index> rows{g.y, g.input.sizes[2], y};
  const auto minor = static_cast<Index>(p.minor);
  const Index length = static_cast<Index>(g.output.sizes[3]) * minor;
  const Index share = block_threads() * p.loop_x;
  for (i64 start = static_cast<i64>(blockIdx.x) * share; start < length;
       start += static_cast<i64>(gridDim.x) * share) {
    const Index end = lesser(static_cast<Index>(start) + share, length);
    for (Index i = static_cast<Index>(start) + thread_index(); i < end; i += block_threads()) {
      const Index x = i / minor;
      const Index channel = i % minor;
      const auto sum =
          gather(g, input + channel * g.input.strides[1], filter, rows, {g.x, g.input.sizes[3], x});
      output[channel * g.output.strides[1] + y * g.output.strides[2] + x * g.output.strides[3]] =
          narrow<Out>(sum);
    }
  }
}

extern "C" __global__ void __launch_bounds__(1024) upfirdn2d_large(
    const In* __restrict__ input,     // [N, C, H, W]
    const void* __restrict__ filter,  // [y.taps, x.taps] of float or double, by filter_bytes; or null
    Out* __restrict__ output,         // [N, C, out H, out W]
    const LargeParams p) {
  const GatherParams& g = p.gather;
  for (i64 first = static_cast<i64>(blockIdx.z) * p.loop_major; first < p.major;
       first += static_cast<i64>(gridDim.z) * p.loop_major) {
    for (i64 major = first; major < lesser(first + p.loop_major, p.major); ++major) {
      const In* input_plane = input + g.input.plane_offset(major * p.minor);
      Out* output_plane = output + g.output.plane_offset(major * p.minor);
      for (i64 y = blockIdx.y * blockDim.y + threadIdx.y; y < g.output.sizes[2];
           y += gridDim.y * blockDim.y) {
        filter_row(p, input_plane, filter, output_plane, static_cast<Index>(y));
      }
    }
  }
}

}  // namespace ft
