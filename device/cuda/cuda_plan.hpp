// A recipe whose kernels and constants are on a GPU.
#pragma once

#include <atomic>
#include <forward_list>
#include <memory>
#include <mutex>
#include <vector>

#include "device/cuda/context.hpp"

namespace ft {

class CudaPlan final : public Plan {
 public:
  // One code per launch.
  CudaPlan(CUdevice device, Recipe recipe, std::vector<std::shared_ptr<const Code>> codes);

  // After a reset of the device, it first loads all again.
  void run(const RunArguments& run) const override;
  [[nodiscard]] Resources resources() const override;

 private:
  // What a reset destroys.
  struct Loaded {
    Context& context;
    std::vector<Function> functions;
    std::shared_ptr<Weights> weights;
  };

  const Loaded& load() const;

  CUdevice device_;
  Recipe recipe_;
  std::vector<std::shared_ptr<const Code>> codes_;

  mutable std::mutex mutex_;
  mutable std::forward_list<Loaded>
      loads_;  // the latest first; another thread may still look at an older one
  mutable std::atomic<const Loaded*> latest_;
};

}  // namespace ft
