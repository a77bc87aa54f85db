#include "device/cuda/cuda_plan.hpp"

#include <algorithm>

namespace ft {

Function::Function(const Context& context, const std::string& code, const std::string& name,
                   int max_shared_bytes) {
  const Driver& api = driver();
  const InContext in{context.handle()};
  const BesideCapture beside;
  CUmodule module = nullptr;
  check(api.cuModuleLoadData(&module, code.c_str()), "loading a kernel");
  check(api.cuModuleGetFunction(&handle, module, name.c_str()), "finding a kernel");
  api.cuFuncGetAttribute(&resources.registers, CU_FUNC_ATTRIBUTE_NUM_REGS, handle);
  api.cuFuncGetAttribute(&resources.spill_bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, handle);
  api.cuFuncGetAttribute(&resources.shared_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, handle);
  check(api.cuFuncSetAttribute(handle, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                               max_shared_bytes - resources.shared_bytes),
        "allowing a kernel its shared memory");
}

CudaPlan::CudaPlan(Context& context, Recipe recipe, const std::vector<Function>& functions)
    : Plan{recipe},
      context_{context.handle()},
      launches_{std::move(recipe.launches)},
      constants_{recipe.constants.empty() ? nullptr : context.constants(recipe.constants)} {
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const Resources& used = functions[i].resources;
    const auto dynamic_shared = static_cast<int>(std::get<GpuCall>(launches_[i].call).shared_bytes);
    functions_.push_back(functions[i].handle);
    resources_ = {std::max(resources_.registers, used.registers),
                  std::max(resources_.spill_bytes, used.spill_bytes),
                  std::max(resources_.shared_bytes, used.shared_bytes + dynamic_shared)};
  }
}

void CudaPlan::run(const RunArguments& run) const {
  const InContext in{context_};
  auto* const stream = static_cast<CUstream>(run.stream);
  if (constants_) pin_to_capture(stream);
  const OperandAddresses addresses{run, constants_.get()};
  for (std::size_t i = 0; i < launches_.size(); ++i) {
    const auto& call = std::get<GpuCall>(launches_[i].call);
    KernelArguments arguments = addresses.of(launches_[i]);
    std::array<void*, 4> pointers{&arguments.source, &arguments.weights, &arguments.target,
                                  const_cast<void*>(arguments.parameters)};
    check(driver().cuLaunchKernel(functions_[i], call.grid.x, call.grid.y, call.grid.z, call.block.x,
                                  call.block.y, call.block.z, call.shared_bytes, stream, pointers.data(),
                                  nullptr),
          "launching a kernel");
  }
}

void CudaPlan::pin_to_capture(CUstream stream) const {
  const Driver& api = driver();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture = 0;
  CUgraph graph = nullptr;
  check(api.capture_info(stream, &status, &capture, &graph, nullptr, nullptr), "asking after the stream");
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE || pinned_capture_.exchange(capture) == capture) return;

  CUuserObject owner = nullptr;
  check(api.cuUserObjectCreate(
            &owner, new Buffer{constants_}, [](void* reference) { delete static_cast<Buffer*>(reference); },
            1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
        "pinning weights");
  check(api.cuGraphRetainUserObject(graph, owner, 1, CU_GRAPH_USER_OBJECT_MOVE), "pinning weights");
}

}  // namespace ft
