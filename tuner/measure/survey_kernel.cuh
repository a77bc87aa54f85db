// A pass of survey.cuh on the GPU. Each block leaves its findings in the target. Constants: kJob, kType.

#include "kernels/common/gpu.cuh"
#include "tuner/measure/survey.cuh"

namespace ft {

FT_KERNEL(SurveyParams, 256) {
  auto* found = reinterpret_cast<Findings*>(shared_memory());
  found[thread_index()] = survey<kJob, Element<kType>>(p, block_index() * block_threads() + thread_index(),
                                                       survey_items(kJob, p), gridDim.x * blockDim.x);
  __syncthreads();
  if (thread_index() != 0) return;
  Findings all;
  for (int i = 0; i < block_threads(); ++i) all.merge(found[i]);
  static_cast<Findings*>(target)[block_index()] = all;
}

}  // namespace ft
