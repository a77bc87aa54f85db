// The second launch of filtered_snake's backward. A block adds up one channel's partial sums, in a fixed
// order. A thread takes those a block's width apart. Constants: see activation.cuh.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

struct SnakeSumParams {
  i64 parts;  // of each channel
  i64 channels;
  double eps;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/filtered_snake/activation.cuh"

namespace ft {

extern "C" __global__ void __launch_bounds__(256)
    filtered_snake_sum(const Sum* __restrict__ partials,            // [C, parts, 2]
                       const Alpha* __restrict__ alpha,             // [C]
                       const Beta* __restrict__ beta,               // [C]
                       AlphaGradient* __restrict__ alpha_gradient,  // [C]
                       BetaGradient* __restrict__ beta_gradient,    // [C]
                       const SnakeSumParams p) {
  FT_NO_UNROLL
  for (i64 channel = blockIdx.x; channel < p.channels; channel += gridDim.x) {
    const Snake<Sum> snake = snake_of(alpha[channel], beta[channel], p.eps);
    Sum totals[2] = {};
    FT_UNROLL_BY_4
    for (i64 part = thread_index(); part < p.parts; part += block_threads()) {
      const Pack<Sum, 2> pair = load_pack<2>(partials + 2 * (channel * p.parts + part));
      totals[0] += pair.words[0];
      totals[1] += pair.words[1];
    }
    sum_over_block(totals, reinterpret_cast<Sum*>(shared_memory()));
    if (thread_index() == 0)
      store_gradients(snake, totals, alpha_gradient + channel, beta_gradient + channel);
    __syncthreads();
  }
}

}  // namespace ft

#endif
