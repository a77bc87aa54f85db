// interpolate on any strides. A block takes one strip of output rows, in some adjacent columns of patches. A
// thread marches down one such column: it interpolates each input row across, once, and stores its outputs
// kStore elements at a time.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"
#include "kernels/interpolate/schedule.cuh"

namespace ft {

struct InterpolateMarchParams {
  ReadAhead ahead;
  StridedView input;
  StridedView output;
  PatchGrid grid;  // of columns: a patch is as high as its plane
  Bands x;
  Schedule y;
  Divisor blocks_across;  // that take one strip side by side
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/interpolate/across.cuh"

namespace ft {

// Returns whether this thread's rows were finite.
template <bool kSkipZeros>
FT_INLINE bool interpolate_strip(const InterpolateMarchParams& p, const void* input, const char* tables,
                                 void* output) {
  int block_row = block_index();
  const int block_column = p.blocks_across.divmod(block_row);
  const int number = p.y.strips.divmod(block_row);
  const Index first_patch =
      (static_cast<Index>(block_row) * p.blocks_across.value + block_column) * block_threads();
  if (first_patch >= static_cast<Index>(p.grid.patches)) return true;
  const Strip strip = reinterpret_cast<const Strip*>(tables)[number];
  const int top = number * p.y.strip_outputs;

  const bool active = first_patch + thread_index() < static_cast<Index>(p.grid.patches);
  const PatchPlace<Index> at = p.grid.place<kChannelsFirst>(first_patch + (active ? thread_index() : 0));
  const Across across{p.x, p.input, tables, at.x, 0};
  const T* next_input =
      static_cast<const T*>(input) +
      (p.input.offset<Index>(at.image, at.channel * kLanes, strip.first_row, 0) + across.first());
  T* next_output =
      static_cast<T*>(output) + p.output.offset<Index>(at.image, at.channel * kLanes, top, at.x * kPatchX);
  const int columns = active ? static_cast<int>(p.output.sizes[3]) - at.x * kPatchX : 0;

  // Skipping zeros takes registers, which fewer rows in flight make up for.
  constexpr int kSlots = kSkipZeros ? kAhead / 2 : kAhead;
  RawRow raw[kSlots] = {};
  return march<Sum, kWidth, kSlots, false, kSkipZeros>(
      p.y, tables, strip, top, lesser(top + p.y.strip_outputs, static_cast<int>(p.output.sizes[2])),
      [&](int slot, bool wanted) {
        if (wanted) across.load(next_input, raw[slot]);
        next_input += p.input.strides[2];
      },
      [&](int slot, Row& row) { across.interpolate<kSkipZeros>(raw[slot], row); },
      [&](const Row& row) {
        FT_UNROLL
        for (int x = 0; x < kPatchX; x += kStore) {
          if (x < columns)
            store_pack<kStore * kLanes>(next_output + p.output.offset<Index>(0, 0, 0, x), row + x * kLanes);
        }
        next_output += p.output.strides[2];
      });
}

extern "C" __global__ void __launch_bounds__(256)
    interpolate_march(const void* __restrict__ input,   // T[N, C, H, W]
                      const char* __restrict__ tables,  // the schedule down, then the weights across
                      void* __restrict__ output,        // T[N, C, out H, out W]
                      const InterpolateMarchParams p) {
  p.ahead.start(input);
  if (!interpolate_strip<false>(p, input, tables, output)) interpolate_strip<true>(p, input, tables, output);
}

}  // namespace ft

#endif
