// A device that takes GPU recipes, builds their kernels with the host's compiler under ASan and UBSan,
// and runs them as fibers.
#pragma once

#include "device/cpu/cpu_device.hpp"

namespace ft {

// A plan's runs alternate between the two orders of blocks and threads. Loading throws DeviceError
// where a kernel's signature does not match its launch.
class EmulatedDevice final : public CpuDevice {
 public:
  explicit EmulatedDevice(Sources sources) : CpuDevice{1}, sources_{std::move(sources)} {}

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  void compile(const GpuKernel& kernel) override { build(kernel); }
  [[nodiscard]] std::unique_ptr<Plan> load(Recipe recipe) override;

 private:
  // The path of a shared library, kept between runs of the tests.
  std::filesystem::path build(const GpuKernel& kernel);

  Sources sources_;
  DeviceInfo info_{{DeviceKind::cuda, "emulation", "sm_90", "host"}, 2, 227 << 10};
};

}  // namespace ft
