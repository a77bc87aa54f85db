// Splitting workloads among machines that do not talk to each other.
#pragma once

#include <vector>

#include "formats/workloads.hpp"

namespace ft {

struct Shard {
  int index = 0;  // from 0
  int count = 1;
};

// The split depends only on the set of problems: not on their order, their names or the device. Shards differ
// by at most one problem, and have a like mix of large and small ones. The order is kept.
std::vector<Workload> take_shard(std::vector<Workload> workloads, Shard shard);

}  // namespace ft
