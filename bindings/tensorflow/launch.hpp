// What the op's CPU and GPU kernels do with their tensors. It needs no header of TensorFlow, so that a test
// can run it on a GPU without one.
#pragma once

#include <firtune/firtune.hpp>

#include <array>
#include <cstdint>

namespace firtune::tensorflow {

using Sizes = std::array<std::int64_t, 4>;  // [major, H, W, minor], which is firtune's channels-last

struct Images {
  DType dtype;
  Sizes sizes;
  void* data;
};

struct Place {
  Device device;
  void* stream;
  PlanOptions options;
};

inline Tensor describe(const Images& images) {
  const auto [major, height, width, minor] = images.sizes;
  Tensor described = Tensor::dense(images.dtype, {major, minor, height, width}, Layout::nhwc);
  // A slice may share its parent's memory.
  while (reinterpret_cast<std::uintptr_t>(images.data) % described.alignment != 0) described.alignment /= 2;
  return described;
}

// `allocate_output(Sizes)` and `allocate_workspace(bytes)` give addresses on the device, or throw.
template <class AllocateOutput, class AllocateWorkspace>
void launch(const Selector& selector, const Upfirdn2d& op, const Images& x, const void* filter,
            const Place& place, AllocateOutput allocate_output, AllocateWorkspace allocate_workspace) {
  const Problem problem = Problem::upfirdn2d(op, describe(x));
  const Shape shape = problem.output().sizes;
  const Sizes sizes{shape[0], shape[2], shape[3], shape[1]};
  const Images y{x.dtype, sizes, allocate_output(sizes)};
  const Plan plan = selector.plan(problem.into(describe(y)), place.device, place.options);
  plan.run({x.data, filter, y.data, allocate_workspace(plan.workspace_bytes()), place.stream});
}

}  // namespace firtune::tensorflow
