// Runs the passes of passes.cuh on a device.
#pragma once

#include "core/tensor.hpp"
#include "device/device.hpp"
#include "tuner/measure/passes.cuh"

namespace ft {

// The built-in kernels' sources, and those that measuring needs.
Sources measuring_sources();

class PassRunner {
 public:
  explicit PassRunner(Device& device);

  Findings run(Pass pass, DType dtype, PassParams params);
  Findings scan(void* data, std::int64_t bytes, u64 poison);

 private:
  Device& device_;
  std::int64_t most_parts_;
  Buffer parts_;
};

}  // namespace ft
