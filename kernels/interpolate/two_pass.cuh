// One pass of a channels-last resize that shrinks: along one axis, with each input read once.
//
// A block takes a strip of outputs, for some adjacent vectors of kLanes channels along its x. Along its y,
// each thread takes one segment of the strip's inputs, kRows at a time. At most kWindow outputs read a
// segment, and output o has the thread's sum number o % kWindow. The block then adds each output's sums
// through shared memory, in a fixed order.
//
// kSourceType and kTargetType are the tensor's type at one end, and that of the sums at the other.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// The segments that a strip, or one output, reads.
struct alignas(8) Segments {
  int first;
  int end;
};

struct PassStrides {
  i64 image;
  i64 across;  // the axis that the pass leaves alone
  i64 along;
};

struct InterpolatePassParams {
  PassStrides source;
  PassStrides target;
  Divisor blocks_across;  // that take one strip of one image side by side
  Divisor strips;
  Divisor vectors;  // to a pixel
  int across;
  int inputs;
  int outputs;
  int segment_inputs;
  int strip_outputs;
  // Offsets into the constants, in bytes.
  int of_strips;
  int of_outputs;
  int weights;  // weight_stride() for each input
  int unused;
};

constexpr int weight_stride(int window) { return window == 6 ? 8 : window; }

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"
#include "kernels/common/non_finite.cuh"

namespace ft {

using Source = Element<kSourceType>;
using Target = Element<kTargetType>;
using Sum = Accumulator<Source>;
using Sums = Sum[kWindow][kLanes];

constexpr int kCell = lesser<int>(kLanes, 16 / sizeof(Sum));

// Returns whether the sums are finite.
template <bool kSkipZeros>
FT_INLINE bool sum_segment(const InterpolatePassParams& p, const Source* line, const Sum* weights, int first,
                           Sums& sums) {
  constexpr int kStride = weight_stride(kWindow);
  FT_UNROLL
  for (int i = 0; i < kWindow * kLanes; ++i) sums[i / kLanes][i % kLanes] = 0;
  FT_NO_UNROLL
  for (int row = first; row < lesser(first + p.segment_inputs, p.inputs); row += kRows) {
    Pack<Source, kLanes> raw[kRows];
    FT_UNROLL
    for (int r = 0; r < kRows; ++r)
      raw[r] = load_pack<kLanes>(line + (row + r) * p.source.along, row + r < p.inputs);
    FT_UNROLL
    for (int r = 0; r < kRows; ++r) {
      Sum w[kStride];
      load_run<kStride>(weights + (row + r) * kStride, w);
      FT_UNROLL
      for (int i = 0; i < kWindow * kLanes; ++i)
        add_term<kSkipZeros>(sums[i / kLanes][i % kLanes], w[i / kLanes], element_of(raw + r, i % kLanes));
    }
  }
  FiniteCheck<Sum> check;
  check.see<kLanes>(sums[0]);  // every input is added to every sum
  return check.passed();
}

// Where this thread's vector has its lanes from `lane`, in one sum of one of the strip's segments.
FT_INLINE Sum* cell(int segment, int sum, int lane) {
  return reinterpret_cast<Sum*>(shared_memory()) +
         ((segment * kWindow + sum) * kLanes + lane) * block_threads() + thread_index() * kCell;
}

extern "C" __global__ void __launch_bounds__(512, /*eager loads*/ 1)
    interpolate_two_pass(const Source* __restrict__ source,  // [N, C, H, W], or the workspace
                         const char* __restrict__ tables,
                         Target* __restrict__ target,  // the workspace, or [N, C, out H, out W]
                         const InterpolatePassParams p) {
  int image = block_index();
  int across = p.blocks_across.divmod(image) * block_threads() + thread_index();
  const int strip = p.strips.divmod(image);
  const int channel = p.vectors.divmod(across) * kLanes;
  const bool active = across < p.across;
  const int own = static_cast<int>(threadIdx.y);
  const int end = lesser((strip + 1) * p.strip_outputs, p.outputs);
  const auto read_by = [&](int output) {
    return reinterpret_cast<const Segments*>(tables + p.of_outputs)[lesser(output, end - 1)];
  };
  // With one strip, the first loads need not wait for the table.
  Segments all{0, static_cast<int>(blockDim.y)};
  if (p.strips.value > 1) all = reinterpret_cast<const Segments*>(tables + p.of_strips)[strip];
  int output = strip * p.strip_outputs + own;
  Segments read = read_by(output);

  if (active && all.first + own < all.end) {
    const Source* line = source + (image * p.source.image + across * p.source.across + channel);
    const auto* weights = reinterpret_cast<const Sum*>(tables + p.weights);
    const int first = (all.first + own) * p.segment_inputs;
    Sums sums;
    if (!sum_segment<false>(p, line, weights, first, sums)) sum_segment<true>(p, line, weights, first, sums);
    FT_UNROLL
    for (int i = 0; i < kWindow * kLanes; i += kCell)
      store_pack<kCell>(cell(own, i / kLanes, i % kLanes), sums[i / kLanes] + i % kLanes);
  }
  __syncthreads();

  FT_NO_UNROLL
  for (; active && output < end; output += static_cast<int>(blockDim.y), read = read_by(output)) {
    Sum total[kLanes] = {};
    FT_UNROLL_BY_4
    for (int segment = read.first; segment < read.end; ++segment) {
      FT_UNROLL
      for (int lane = 0; lane < kLanes; lane += kCell) {
        const auto part = load_pack<kCell>(cell(segment - all.first, output % kWindow, lane));
        FT_UNROLL
        for (int k = 0; k < kCell; ++k) total[lane + k] += part.words[k];
      }
    }
    store_run<lesser<int>(kLanes, 16 / sizeof(Target)), kLanes>(
        target + (image * p.target.image + across * p.target.across + output * p.target.along + channel),
        total, kLanes);
  }
}

}  // namespace ft

#endif
