// The last launch of a backward that has a bias: adds up each channel's partial sums, in a fixed order.
//
// A block takes `lanes` adjacent channels. A thread takes one of them, and of its partial sums those that are
// a block's share apart. Constants: kSumType and kTargetType.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// The partial sums are [outer, channels, inner].
struct ChannelSums {
  i64 outer;
  i64 channels;
  i64 inner;

  [[nodiscard]] constexpr i64 count() const { return outer * channels * inner; }
};

struct ChannelSumParams {
  ChannelSums sums;
  i64 lanes;  // a power of two, up to 32
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"

namespace ft {

using Sum = Element<kSumType>;
using Target = Element<kTargetType>;

extern "C" __global__ void __launch_bounds__(1024)
    channel_sum(const Sum* __restrict__ partials,  // [outer, channels, inner]
                Target* __restrict__ totals,       // [channels]
                const ChannelSumParams p) {
  const auto [outer, channels, inner] = p.sums;
  const int lanes = static_cast<int>(p.lanes);
  Sum* scratch = reinterpret_cast<Sum*>(shared_memory());
  FT_NO_UNROLL
  for (i64 first = blockIdx.x * p.lanes; first < channels; first += gridDim.x * p.lanes) {
    const i64 channel = first + thread_index() % lanes;
    Sum total = 0;
    FT_UNROLL_BY_4
    for (i64 i = thread_index() / lanes; i < outer * inner && channel < channels;
         i += block_threads() / lanes) {
      const i64 row = inner == 1 ? i : outer == 1 ? 0 : i / inner;
      total += partials[(row * (channels - 1) + channel) * inner + i];
    }
    for (int apart = 16; apart >= lanes; apart /= 2) total += exchange(total, apart);
    scratch[thread_index()] = total;
    __syncthreads();
    if (thread_index() < lanes && channel < channels) {
      FT_UNROLL_BY_4
      for (int other = 32; other < block_threads(); other += 32) total += scratch[other + thread_index()];
      totals[channel] = narrow<Target>(static_cast<Accumulator<Target>>(total));
    }
    __syncthreads();
  }
}

}  // namespace ft

#endif
