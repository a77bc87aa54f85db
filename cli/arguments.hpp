// Turns the commands' arguments into workloads, configurations, a table and a device.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cli/commands.hpp"
#include "formats/workloads.hpp"
#include "kernels/catalog.hpp"
#include "selector/selector.hpp"
#include "tuner/shards.hpp"

namespace ft {

// None unless the text is only digits.
std::optional<int> parse_count(const std::string& text);

// "I/N"
Shard parse_shard(const std::string& text);

// Refuses a family, tunable or value that none of the workloads can use.
SweepFilter parse_filter(const std::string& family, const std::vector<std::string>& sets,
                         const std::vector<Workload>& workloads, const Catalog& catalog,
                         const DeviceInfo& device);

struct ResolvedConfig {
  std::optional<Config> config;
  std::string refusal;  // why there is no configuration
};

// "stock", "default" or "FAMILY:NAME=V,...", for each workload. Tunables that are left out take their
// defaults. Refuses one that applies to none of the workloads.
std::vector<ResolvedConfig> resolve_config(const std::string& text, const std::vector<Workload>& workloads,
                                           const Catalog& catalog, const DeviceInfo& device);

// The files and bundled suites, in order, less what --only leaves out.
std::vector<Workload> load_workloads(const CommonArguments& common);
std::vector<std::string> bundled_suites();

// --table, else FIRTUNE_TABLE; empty for none.
std::string table_path(const CommonArguments& common);
Table load_table(const CommonArguments& common);

// With the sources of --kernel-dir, if given.
Catalog make_catalog(const CommonArguments& common);

DeviceOptions device_options(const CommonArguments& common, const Catalog& catalog);

// The device of --device; by default the first GPU, or the CPU on a machine that has none.
std::unique_ptr<Device> open_chosen_device(const CommonArguments& common, const Catalog& catalog);

// The arguments that start this program as a worker on that device.
std::vector<std::string> worker_arguments(const CommonArguments& common);

// "NVIDIA H100 80GB HBM3 (sm_90, nvrtc 13.0)"
std::string describe(const DeviceIdentity& device);

}  // namespace ft
