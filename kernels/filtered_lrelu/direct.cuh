// One pass of filtered_lrelu from global memory, with any filter, factor and strides. Two to four such
// launches make the family that always applies; what lies between them is in the workspace.
//
// A block takes a share of one plane. A thread makes four rows of one column, which is a byte of the state.
// Constants: those of operands.cuh; kUpward, whether the pass is of the up step; and kFirst and kLast,
// whether it is the first or the last of its step.
#pragma once

#include "kernels/filtered_lrelu/geometry.cuh"

namespace ft {

struct LreluDirectParams {
  // As a FirPass, with a shift of any size.
  struct Axis {
    i64 up = 1;
    i64 down = 1;
    i64 taps = 1;
    i64 shift = 0;
  };

  LreluParams common;
  StridedView source;
  StridedView target;
  i64 source_start;  // in the workspace, in sums
  i64 target_start;
  Axis x;
  Axis y;
  double scale;
  i64 parts;  // blocks to a plane
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/warp.cuh"
#include "kernels/filtered_lrelu/operands.cuh"

namespace ft {

constexpr bool kReadsInput = kUpward && kFirst;
constexpr bool kGates = kUpward && kLast;
constexpr bool kWritesOutput = !kUpward && kLast;

// Calls `visit(source, tap)` for each term of a target.
template <class Visit>
FT_INLINE void for_terms(const LreluDirectParams::Axis& axis, i64 length, i64 target, Visit visit) {
  const i64 origin = axis.down * target - axis.shift;
  FT_NO_UNROLL
  for (i64 s = greater<i64>(divide_up(origin, axis.up), 0); s < length && axis.up * s - origin < axis.taps;
       ++s)
    visit(s, static_cast<int>(axis.up * s - origin));
}

// Its name is the operator's, and then _direct.
extern "C" __global__ void __launch_bounds__(256)
    FT_KERNEL_NAME(const T* __restrict__ input,              // [N, C, H, W]
                   const UpTap* __restrict__ up_filter,      // optional
                   const DownTap* __restrict__ down_filter,  // optional
                   const Bias* __restrict__ bias,            // [C], optional
                   StateByte* __restrict__ state,            // read, written or absent
                   T* __restrict__ output,                   // [N, C, h, w]
                   Sum* workspace,  // the partial sums, [N, C, parts], and then the images between passes
                   const LreluDirectParams p) {
  const auto& [_, channels, height, width] = p.target.sizes;
  const int taps_x = static_cast<int>(p.x.taps);
  const int weights = taps_x * static_cast<int>(p.y.taps);
  FT_NO_UNROLL
  for (i64 block = blockIdx.x; block < p.target.sizes[0] * channels * p.parts; block += gridDim.x) {
    const i64 plane = block / p.parts;
    const i64 source_plane = p.source.plane_offset(plane);
    const Sum added = kReadsInput ? bias_of(bias, plane % channels) : 0;
    Sum total[1] = {};
    FT_NO_UNROLL
    for (i64 item = block % p.parts * block_threads() + thread_index();
         item < divide_up<i64>(height, 4) * width; item += p.parts * block_threads()) {
      const i64 x = item % width;
      const i64 top = item / width * 4;
      const i64 byte = kGates && kGate != kActivate
                           ? p.common.state.plane_offset(plane) + p.common.state.offset<i64>(0, 0, top / 4, x)
                           : 0;
      unsigned bits = kGates && kReadsState ? state[byte] : 0;
      FT_NO_UNROLL
      for (i64 y = top; y < lesser(top + 4, height); ++y) {
        Sum sum = 0;
        for_terms(p.y, p.source.sizes[2], y, [&](i64 row, int tap_y) {
          for_terms(p.x, p.source.sizes[3], x, [&](i64 column, int tap_x) {
            const i64 at = source_plane + p.source.offset<i64>(0, 0, row, column);
            const int tap = tap_y * taps_x + tap_x;
            sum += (kReadsInput ? widen(input[at]) + added : workspace[p.source_start + at]) *
                   (kUpward ? weight_of<kUpFilter>(up_filter, tap, weights)
                            : weight_of<kDownFilter>(down_filter, tap, weights));
          });
        });
        sum *= static_cast<Sum>(p.scale);
        const int place = 2 * static_cast<int>(y - top);
        if (kGates) sum = through_gate(p.common.gates, sum, bits, place);
        const i64 at = p.target.plane_offset(plane) + p.target.offset<i64>(0, 0, y, x);
        if (kWritesOutput) {
          output[at] = narrow<T>(sum);
        } else {
          workspace[p.target_start + at] = sum;
        }
        total[0] += sum;
      }
      if (kGates && kWritesState) state[byte] = static_cast<StateByte>(bits);
    }
    if constexpr (kWritesOutput && kSumsOutput) {
      sum_over_block(total, reinterpret_cast<Sum*>(shared_memory()));
      if (thread_index() == 0) workspace[block] = total[0];
      __syncthreads();
    }
  }
}

}  // namespace ft

#endif
