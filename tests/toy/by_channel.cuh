// The toy on the GPU. A block does one channel. A thread takes elements a block's width apart, and the first
// thread adds up their sums. Constants: kType, kBiasType.

#include "kernels/common/gpu.cuh"
#include "tests/toy/toy.cuh"

namespace ft {

using T = Element<kType>;

extern "C" __global__ void __launch_bounds__(64)
    toy_by_channel(const T* __restrict__ input,                  // [N, C, ...]
                   const Element<kBiasType>* __restrict__ bias,  // [C], or null
                   T* __restrict__ output,                       // [N, C, ...]
                   unsigned char* __restrict__ mask,             // [N, C, ...]
                   float* __restrict__ total,                    // [C]
                   const ToyParams p) {
  auto* sums = reinterpret_cast<float*>(shared_memory());
  sums[thread_index()] =
      toy_items(input, bias, output, mask, p, block_index(), thread_index(), block_threads());
  __syncthreads();
  if (thread_index() != 0) return;
  float sum = 0;
  for (int i = 0; i < block_threads(); ++i) sum += sums[i];
  total[block_index() * p.total_stride] = sum;
}

}  // namespace ft
