// The flags whose values have a form of their own: --config, --family, --set and --shard.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "formats/workloads.hpp"
#include "kernels/catalog.hpp"
#include "tuner/shard.hpp"

namespace ft {

// Digits alone.
std::optional<int> parse_count(const std::string& text);

// "I/N"
Shard parse_shard(const std::string& text);

// Refuses a family, tunable or value that none of the workloads can use.
SweepFilter parse_filter(const std::string& family, const std::vector<std::string>& sets,
                         const std::vector<Workload>& workloads, const Catalog& catalog,
                         const DeviceInfo& device);

struct Resolved {
  std::optional<Config> config;
  std::string refusal;  // where there is none
};

// "stock", "default" or "FAMILY:NAME=V,...", for each workload. Tunables that are left out take their
// defaults. Refuses one that suits none of the workloads.
std::vector<Resolved> resolve_config(const std::string& text, const std::vector<Workload>& workloads,
                                     const Catalog& catalog, const DeviceInfo& device);

}  // namespace ft
