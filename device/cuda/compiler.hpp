// Kernel code, from the cache on disk or else from NVRTC.
//
// An entry is named by a digest of source, options and architecture, then by the compiler's version. It
// is published by rename and needs no lock file, and it ends with a digest of itself, so that a damaged
// one is noticed and rebuilt.
#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <set>
#include <string>

#include "device/cuda/nvrtc.hpp"
#include "device/device.hpp"

namespace ft {

class Compiler {
 public:
  // For the architecture of `capability` (90 for sm_90) and a driver of that CUDA major version.
  Compiler(DeviceOptions options, int capability, int driver_major);

  [[nodiscard]] const Nvrtc& nvrtc() const { return nvrtc_; }

  // Safe from many threads; two that want one kernel compile it once.
  std::string code(const GpuKernel& kernel);

  // Writes source and code to the dump folder, if there is one.
  void dump(const GpuKernel& kernel, const std::string& code) const;

 private:
  void store(const std::filesystem::path& entry, const std::string& code);

  DeviceOptions options_;
  Nvrtc nvrtc_;
  std::once_flag warned_;

  std::mutex mutex_;
  std::condition_variable finished_;
  std::set<std::string> in_progress_;
};

}  // namespace ft
