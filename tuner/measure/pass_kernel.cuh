// A pass of passes.cuh on the GPU. A thread takes items a grid's width apart, and a block merges its threads'
// findings. Constants: kPass, kType.

#include "kernels/common/gpu.cuh"
#include "tuner/measure/passes.cuh"

namespace ft {

extern "C" __global__ void __launch_bounds__(256) firtune_check(Findings* __restrict__ output,  // [blocks]
                                                                const PassParams p) {
  auto* found = reinterpret_cast<Findings*>(shared_memory());
  found[thread_index()] = do_pass<kPass, Element<kType>>(p, block_index() * block_threads() + thread_index(),
                                                         pass_items(kPass, p), gridDim.x * blockDim.x);
  __syncthreads();
  if (thread_index() != 0) return;
  Findings all;
  for (int i = 0; i < block_threads(); ++i) all.merge(found[i]);
  output[block_index()] = all;
}

}  // namespace ft
