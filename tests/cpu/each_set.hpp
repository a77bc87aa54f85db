// Tests that run once for each instruction set that the machine has.
#pragma once

#include <gtest/gtest.h>

#include "device/cpu/cpu_device.hpp"

namespace ft {

class OnEachSet : public testing::TestWithParam<InstructionSet> {
 protected:
  CpuDevice device{2, GetParam()};
};

#define FT_ON_EACH_SET(Suite)                                                  \
  INSTANTIATE_TEST_SUITE_P(Each, Suite, testing::ValuesIn(instruction_sets()), \
                           [](const auto& test) { return std::string{name_of(test.param)}; })

}  // namespace ft
