// Holds every family to the reference. The CPU, the emulation and the GPU run the same cases.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "kernels/catalog.hpp"
#include "reference/reference.hpp"
#include "tests/support/problems.hpp"
#include "tuner/shards.hpp"

namespace ft {

// The built-in families, with the sources that measuring needs.
const Catalog& test_catalog();

const References& test_references();

// Problems picked so that each path of each family is taken; then `random` seeded ones per operator.
std::vector<Problem> sample_problems(int random);

// For each family that applies: a few random valid points that share their kernels; and, where asked,
// its default.
std::vector<Config> sample_configs(const Problem& problem, const DeviceInfo& device, bool and_defaults,
                                   Dice& dice);

// Checks sample_configs of each problem, twice each and once with infinities and NaNs, with no guard bands
// where a sanitizer watches. Fails the test too if the problems leave one of the device's families out.
void expect_families_right(Device& device, const std::vector<Problem>& problems, bool and_defaults,
                           bool guard_bands, Shard shard = {0, 1});

// With each family's default: one infinity or NaN spoils just as many outputs as have a term of it.
void expect_non_finite_values_kept(Device& device);

}  // namespace ft
