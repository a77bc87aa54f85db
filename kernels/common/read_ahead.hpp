// The host's side of read_ahead.cuh.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/family.hpp"

namespace ft {

// Adds the tunable `read_ahead`. A `busy` kernel spends so long between its loads that it gains at any size.
void add_read_ahead(Space& space, const Problem& problem, const DeviceInfo& device, bool busy = false);

// For a launch of `blocks` blocks.
ReadAhead read_ahead(const Problem& problem, const Parameters& v, std::int64_t blocks);

}  // namespace ft
