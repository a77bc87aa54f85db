// For tests that need a GPU, or that run on each device.
#pragma once

#include <gtest/gtest.h>

#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "tests/support/families.hpp"

namespace ft {

inline std::unique_ptr<Device> open_test_gpu(Sources sources) {
  DeviceOptions options{.sources = std::move(sources)};
  options.read_environment();
  return open_cuda_device(0, options);
}

class Gpu : public testing::Test {
 public:
  static Device& device() {
    static const auto opened = open_test_gpu(test_catalog().sources());
    return *opened;
  }

 protected:
  void SetUp() override {
    if (cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU";
  }
};

// Derive a suite from this, and name it in FT_ON_EACH_DEVICE.
class OnEachDevice : public testing::TestWithParam<DeviceKind> {
 protected:
  void SetUp() override {
    if (on_gpu() && cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU";
  }

  static bool on_gpu() { return GetParam() == DeviceKind::cuda; }
  Device& device() { return on_gpu() ? Gpu::device() : cpu_; }

 private:
  CpuDevice cpu_{2};
};

#define FT_ON_EACH_DEVICE(Suite)                                                          \
  INSTANTIATE_TEST_SUITE_P(On, Suite, testing::Values(DeviceKind::cpu, DeviceKind::cuda), \
                           [](const auto& test) { return test.param == DeviceKind::cpu ? "Cpu" : "Gpu"; })

}  // namespace ft
