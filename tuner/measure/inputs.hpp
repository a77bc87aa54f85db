// The values that a problem is checked on, and what it should make of them.
//
// The input repeats a prime number of random planes, each repeat scaled by another +-2^n. The reference
// then runs on those few planes alone, while every element of the output is still compared.
#pragma once

#include <vector>

#include "core/problem.hpp"
#include "formats/workloads.hpp"
#include "tuner/measure/survey.hpp"

namespace ft {

struct TestData {
  PlanePattern pattern;
  std::vector<double> filter;
  // On the device: pattern.period dense planes of doubles each.
  Buffer input;
  Buffer expected;
  Buffer magnitudes;
};

// Seeded random values, or those of `given`, with the reference's results. With `holes`, some of the random
// values are infinities and NaNs. Throws OutOfMemory where one plane is too large for the host.
TestData make_test_data(Device& device, const Problem& problem, const KnownAnswer* given, bool holes);

// What make_test_data takes on the device.
std::int64_t test_data_bytes(const Problem& problem);

}  // namespace ft
