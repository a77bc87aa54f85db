// Which GPU kernels a problem needs, on cards that are not at hand.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "selector/lookup.hpp"

namespace ft {

using KernelSet = std::map<std::string, GpuKernel>;  // by source

// Cards of that capability (90 for sm_90) and model, with each of these numbers of multiprocessors. Where
// this release does not know the architecture, with each likely size of shared memory too.
std::vector<DeviceInfo> cards_of(int capability, const std::string& model,
                                 const std::vector<int>& processors);

// The same, with every number that a card may have.
std::vector<DeviceInfo> all_cards_of(int capability, const std::string& model);

void add_kernels(const Recipe& recipe, KernelSet& kernels);

// Equal for problems of about one size that get the same kernels where no user's table serves them. A
// workload file needs only one of them.
std::string pool_of(const Problem& problem, const Catalog& catalog);

}  // namespace ft
