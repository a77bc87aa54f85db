// A resize on any strides, in which each thread marches down a column of patches. It resizes each input row
// across, once, and stores its outputs kStore elements at a time.

#include "kernels/interpolate/across.cuh"
#include "kernels/interpolate/march_params.cuh"
#include "kernels/interpolate/schedule.cuh"

namespace ft {

// Returns whether this thread's rows were finite.
template <bool kSkipZeros>
FT_INLINE bool resize_strip(const ResizeMarchParams& p, const void* source, const void* weights,
                            void* target) {
  int sheet = block_index();
  const int beside = p.abreast.peel(sheet);
  const int number = p.y.strips.peel(sheet);
  const Index first_patch = (static_cast<Index>(sheet) * p.abreast.value + beside) * block_threads();
  if (first_patch >= static_cast<Index>(p.grid.patches)) return true;
  const Strip strip = static_cast<const Strip*>(weights)[number];
  const int top = number * p.y.strip_outputs;

  const bool active = first_patch + thread_index() < static_cast<Index>(p.grid.patches);
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(first_patch + (active ? thread_index() : 0));
  const Across across{p.x, p.input, weights, at.x, 0};
  const T* input =
      static_cast<const T*>(source) +
      (p.input.offset<Index>(at.image, at.channel * kLanes, strip.first_row, 0) + across.first());
  T* output =
      static_cast<T*>(target) + p.output.offset<Index>(at.image, at.channel * kLanes, top, at.x * kPatchX);
  const int columns = active ? static_cast<int>(p.output.sizes[3]) - at.x * kPatchX : 0;

  // Skipping zeros takes registers, which fewer rows in flight make up for.
  constexpr int kSlots = kSkipZeros ? kAhead / 2 : kAhead;
  RawRow raw[kSlots] = {};
  return march<Sum, kWidth, kSlots, false, kSkipZeros>(
      p.y, weights, strip, top, lesser(top + p.y.strip_outputs, static_cast<int>(p.output.sizes[2])),
      [&](int slot, bool wanted) {
        if (wanted) across.load(input, raw[slot]);
        input += p.input.strides[2];
      },
      [&](int slot, Row& row) { across.resize<kSkipZeros>(raw[slot], row); },
      [&](const Row& row) {
        FT_UNROLL
        for (int x = 0; x < kPatchX; x += kStore) {
          if (x < columns)
            store_pack<kStore * kLanes>(output + p.output.offset<Index>(0, 0, 0, x), row + x * kLanes);
        }
        output += p.output.strides[2];
      });
}

FT_KERNEL(ResizeMarchParams, 256) {
  p.ahead.start(source);
  if (!resize_strip<false>(p, source, weights, target)) resize_strip<true>(p, source, weights, target);
}

}  // namespace ft
