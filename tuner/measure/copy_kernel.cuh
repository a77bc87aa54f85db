// The copy floor on the GPU. A block copies adjacent vectors of 16 bytes, and a thread kPerThread of them, a
// block's width apart.

#include "kernels/common/gpu.cuh"

namespace ft {

extern "C" __global__ void __launch_bounds__(256)
    firtune_copy(const float* __restrict__ input,      // [vector_count, 4]
                 Pack<float, 4>* __restrict__ output,  // [vector_count]
                 const i64 vector_count) {
  const i64 first = static_cast<i64>(block_index()) * block_threads() * kPerThread + thread_index();
  Pack<float, 4> vectors[kPerThread];
  FT_UNROLL
  for (int k = 0; k < kPerThread; ++k) {
    const i64 i = first + k * block_threads();
    vectors[k] = load_pack<4>(input + 4 * i, i < vector_count);
  }
  FT_UNROLL
  for (int k = 0; k < kPerThread; ++k) {
    const i64 i = first + k * block_threads();
    if (i < vector_count) output[i] = vectors[k];
  }
}

}  // namespace ft
