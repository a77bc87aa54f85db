// Rounds sums into the output, an element to a thread; with kClear, writes zeros and reads nothing.
// Constants: kType, kChannelsFirst, kWideIndex.

#include "kernels/common/gpu.cuh"
#include "kernels/interpolate/scatter_params.cuh"

namespace ft {

using T = Element<kType>;
using Index = Choose<kWideIndex, i64, int>::Type;

FT_KERNEL(ConvertParams, 256) {
  const Index element = static_cast<Index>(block_index()) * block_threads() + thread_index();
  if (element >= static_cast<Index>(p.grid.patches)) return;
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(element);
  const auto* sums = static_cast<const Accumulator<T>*>(source);
  static_cast<T*>(target)[p.output.offset<Index>(at.image, at.channel, at.y, at.x)] =
      narrow<T>(kClear ? 0 : sums[p.input.offset<Index>(at.image, at.channel, at.y, at.x)]);
}

}  // namespace ft
