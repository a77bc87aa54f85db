// Kernel code, from the cache on disk or else from NVRTC.
//
// An entry is named by a digest of source, options and architecture, then by the compiler's version. It
// is published by rename and needs no lock file, and it ends with a digest of itself, so that a damaged
// one is noticed and rebuilt. Where there is no NVRTC, the entries of any version that suits the driver
// serve.
#pragma once

#include <atomic>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "device/cuda/nvrtc.hpp"
#include "device/device.hpp"

namespace ft {

class Compiler {
 public:
  // For the architecture of `capability` (90 for sm_90) and a driver of that CUDA major version. Throws
  // NoDevice where there is no NVRTC, and the cache holds nothing for them either.
  Compiler(DeviceOptions options, int capability, int driver_major);

  // Throws NoDevice where there is only the cache.
  [[nodiscard]] const Nvrtc& nvrtc() const;
  // That of NVRTC, else the newest in the cache.
  [[nodiscard]] const std::string& version() const { return versions_.front(); }

  // Safe from many threads; two that want one kernel compile it once. Throws NoDevice for a kernel that is
  // not in the cache, where there is no NVRTC.
  std::string code(const GpuKernel& kernel);

  // Leaves the kernel in the cache, or throws.
  void keep(const GpuKernel& kernel) const;

  // Writes source and code to the dump folder, if there is one.
  void dump(const GpuKernel& kernel, const std::string& code) const;

 private:
  [[nodiscard]] std::string name_in_cache(const GpuKernel& kernel) const;
  [[nodiscard]] std::optional<std::string> cached(const std::string& name) const;
  [[nodiscard]] std::string compile(const GpuKernel& kernel) const;
  void store(const std::string& name, const std::string& code) const;

  DeviceOptions options_;
  std::optional<Nvrtc> nvrtc_;
  std::string why_no_nvrtc_;
  std::string target_;
  std::vector<std::string> versions_;  // whose entries serve, newest first
  std::once_flag warned_;

  std::atomic<unsigned> finished_{
      0};  // not a condition variable, whose destructor would hang in a forked child
  std::set<std::string> in_progress_;  // under fork_safe_mutex()
};

}  // namespace ft
