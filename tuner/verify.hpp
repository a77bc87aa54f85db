// Checks configurations on workloads, in this process, without timing them.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/workloads.hpp"
#include "kernels/catalog.hpp"
#include "reference/reference.hpp"

namespace ft {

struct VerifiedConfig {
  Config config;
  Outcome outcome;
  bool excused = false;  // it is inexact, but is the stock kernel, which may be
};

struct VerifiedWorkload {
  std::vector<VerifiedConfig> configs;
  std::optional<std::string> too_big;  // why the workload does not fit the device, if it does not
};

// Checks the configurations that `configs_for` gives for the workload of each index, and passes the results
// to `report` in order. Kernels are compiled ahead, so `configs_for` is called some workloads earlier.
void verify(const std::vector<Workload>& workloads, const Catalog& catalog, const References& references,
            Device& device, const std::function<std::vector<Config>(std::size_t index)>& configs_for,
            const std::function<void(std::size_t index, const VerifiedWorkload&)>& report);

}  // namespace ft
