// For tests that need a GPU.
#pragma once

#include <gtest/gtest.h>

#include "device/cuda/cuda_device.hpp"
#include "tests/support/families.hpp"

namespace ft {

class Gpu : public testing::Test {
 protected:
  void SetUp() override {
    if (cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU";
  }

  static Device& device() {
    static const auto opened = [] {
      DeviceOptions options{.sources = test_catalog().sources()};
      options.read_environment();
      return open_cuda_device(0, options);
    }();
    return *opened;
  }
};

}  // namespace ft
