// The copy floor on the GPU: `p` vectors of 16 bytes, kPerThread to a thread.

#include "kernels/common/gpu.cuh"

namespace ft {

FT_KERNEL(i64, 256) {
  const i64 first = static_cast<i64>(block_index()) * block_threads() * kPerThread + thread_index();
  Pack<float, 4> vectors[kPerThread];
  FT_UNROLL
  for (int k = 0; k < kPerThread; ++k) {
    const i64 i = first + k * block_threads();
    vectors[k] = load_pack<4>(static_cast<const float*>(source) + 4 * i, i < p);
  }
  FT_UNROLL
  for (int k = 0; k < kPerThread; ++k) {
    const i64 i = first + k * block_threads();
    if (i < p) static_cast<Pack<float, 4>*>(target)[i] = vectors[k];
  }
}

}  // namespace ft
