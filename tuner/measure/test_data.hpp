// The values that a problem is checked on, and what it should make of them.
//
// Only a few slices of each operand are stored, and the rest of it repeats them. The reference then runs on
// those alone, while every element of an output is still compared.
#pragma once

#include <vector>

#include "formats/workloads.hpp"
#include "reference/reference.hpp"
#include "tuner/measure/passes.hpp"

namespace ft {

struct StoredSlices {
  // On the device, as doubles.
  Buffer values;
  Buffer radii;   // for an output
  Buffer answer;  // for an output, where there is a known answer
  // To fill or compare the operand, once its address and limits are set.
  PassParams params;
};

// By operand: seeded random values, or those of `given`, with the reference's results. With `holes`, some of
// the random values are infinities and NaNs. Throws OutOfMemory where one slice is too large for the host.
std::vector<StoredSlices> make_test_data(Device& device, const Reference& reference, const Problem& problem,
                                         const KnownAnswer* given, bool holes);

// What make_test_data takes on the device, for random values.
std::int64_t test_data_bytes(const Reference& reference, const Problem& problem);

}  // namespace ft
