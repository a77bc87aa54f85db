// A GPU's primary context, with the kernels and memory in it.
#pragma once

#include <mutex>
#include <string>
#include <unordered_map>

#include "device/cuda/driver.hpp"
#include "device/cuda/weights.hpp"
#include "device/device.hpp"

namespace ft {

// A compiled kernel.
struct Code {
  Code(std::string kernel_name, std::string cubin_or_ptx);

  std::string name;
  std::string bytes;
  std::string key;  // the name and a digest of the bytes, which may hold other kernels too
};

// A loaded one.
struct Function {
  CUfunction handle = nullptr;
  Resources resources;
};

// Never destroyed, since plans and graphs may outlive everything else. Safe from many threads.
class Context {
 public:
  // A reset of the device, as by cudaDeviceReset, ends all that was in its context. This then gives a new
  // one.
  static Context& of(CUdevice device);

  // False after a reset.
  [[nodiscard]] bool alive() const {
    unsigned long long id = 0;
    return driver().cuCtxGetId(handle_, &id) == CUDA_SUCCESS && id == id_;
  }

  [[nodiscard]] CUdevice device() const { return device_; }
  [[nodiscard]] CUcontext handle() const { return handle_; }
  // Waits for no other stream, and no other waits for it.
  [[nodiscard]] CUstream new_stream() const;

  [[nodiscard]] Buffer allocate(std::int64_t bytes) const;
  [[nodiscard]] WeightStore& weights() { return weights_; }

  // Each kernel is loaded once for all selectors, and never unloaded: a graph may launch it at any time.
  [[nodiscard]] Function function(const Code& code);

 private:
  explicit Context(CUdevice device);

  CUdevice device_;
  CUcontext handle_;
  unsigned long long id_ = 0;  // the handle stays the same across a reset, and this does not
  WeightStore weights_;

  std::mutex mutex_;
  std::unordered_map<std::string, Function> functions_;  // by the code's key
};

inline CUdeviceptr device_address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

}  // namespace ft
