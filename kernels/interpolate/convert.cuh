// The passes before and after scatter.cuh: clearing the sums, and rounding them into the output.
//
// A thread takes one element, and a block 256 that are neighbours in memory.
// Constants: kType, of the tensor that is written; kChannelsFirst and kWideIndex.
#pragma once

#include "kernels/common/views.cuh"

namespace ft {

struct ConvertParams {
  StridedView input;
  StridedView output;
  PatchGrid grid;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"

namespace ft {

using T = Element<kType>;
using Index = Choose<kWideIndex, i64, int>::Type;

// Sets this thread's element of the output to `value_at(place)`.
template <class ValueAt>
FT_INLINE void write_element(const ConvertParams& p, T* output, ValueAt value_at) {
  const Index element = static_cast<Index>(block_index()) * block_threads() + thread_index();
  if (element >= static_cast<Index>(p.grid.patches)) return;
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(element);
  output[p.output.offset<Index>(at.image, at.channel, at.y, at.x)] = narrow<T>(value_at(at));
}

extern "C" __global__ void __launch_bounds__(256) interpolate_clear(T* __restrict__ sums,  // [N, C, H, W]
                                                                    const ConvertParams p) {
  write_element(p, sums, [](const PatchPlace<Index>&) { return Accumulator<T>{0}; });
}

extern "C" __global__ void __launch_bounds__(256)
    interpolate_round(const Accumulator<T>* __restrict__ sums,  // [N, C, H, W]
                      T* __restrict__ output,                   // [N, C, H, W]
                      const ConvertParams p) {
  write_element(p, output, [&](const PatchPlace<Index>& at) {
    return sums[p.input.offset<Index>(at.image, at.channel, at.y, at.x)];
  });
}

}  // namespace ft

#endif
