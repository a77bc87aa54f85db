#include "tests/support/families.hpp"

#include <gtest/gtest.h>

#include "device/cpu/cpu_device.hpp"

namespace ft {
namespace {

TEST(CpuFamilies, MatchTheReferenceOnRandomProblems) {
  CpuDevice device{2};
  expect_families_right(device, sample_problems(400), /*and_defaults=*/true, /*guard_bands=*/true);
}

}  // namespace
}  // namespace ft
