// A GPU's primary context, with the memory in it.
#pragma once

#include <mutex>
#include <vector>

#include "device/cuda/driver.hpp"
#include "device/device.hpp"

namespace ft {

// One per GPU, for the life of the process, since plans and graphs may outlive everything else.
class Context {
 public:
  static Context& of(int ordinal);

  [[nodiscard]] CUcontext handle() const { return handle_; }
  // Waits for no other stream, and no other waits for it.
  [[nodiscard]] CUstream new_stream() const;

  [[nodiscard]] Buffer allocate(std::int64_t bytes) const;

  // A copy of `bytes` on the GPU, ready when this returns. The last reference may be dropped anywhere,
  // even where CUDA must not be called: the memory is freed by a later call of this function.
  [[nodiscard]] Buffer constants(const std::vector<std::byte>& bytes);

 private:
  explicit Context(int ordinal);

  CUcontext handle_ = nullptr;
  CUstream upload_stream_ = nullptr;

  std::mutex mutex_;
  std::vector<Buffer> dropped_;
  std::int64_t dropped_bytes_ = 0;
};

inline CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace ft
