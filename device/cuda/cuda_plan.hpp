// A recipe whose kernels and constants are on a GPU.
#pragma once

#include <atomic>
#include <memory>
#include <string>
#include <vector>

#include "device/cuda/context.hpp"

namespace ft {

// One loaded kernel. Never unloaded: a graph may launch it at any time, and kernels are few.
struct Function {
  Function(const Context& context, const std::string& code, const std::string& name, int max_shared_bytes);

  CUfunction handle = nullptr;
  Resources resources;
};

class CudaPlan final : public Plan {
 public:
  // One function per launch.
  CudaPlan(Context& context, Recipe recipe, const std::vector<Function>& functions);

  void run(const RunArguments& run) const override;
  [[nodiscard]] Resources resources() const override { return resources_; }

 private:
  // Where `stream` is being captured, makes the graph a co-owner of the constants.
  void pin_to_capture(CUstream stream) const;

  CUcontext context_;
  std::vector<Launch> launches_;
  std::vector<CUfunction> functions_;
  Buffer constants_;
  Resources resources_;
  mutable std::atomic<cuuint64_t> pinned_capture_{~cuuint64_t{0}};
};

}  // namespace ft
