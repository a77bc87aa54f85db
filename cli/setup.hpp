// From the common arguments to workloads, kernels, a table and a device.
#pragma once

#include <memory>
#include <vector>

#include "cli/commands.hpp"
#include "formats/workloads.hpp"
#include "selector/selector.hpp"

namespace ft {

// The files and bundled suites, in order, less what --only leaves out.
std::vector<Workload> load_workloads(const CommonArguments& common);
std::vector<std::string> bundled_suites();

// --table, else FIRTUNE_TABLE; empty for none.
std::string table_path(const CommonArguments& common);

// With the sources of --kernel-dir, if given.
Catalog make_catalog(const CommonArguments& common);

DeviceOptions device_options(const CommonArguments& common, const Catalog& catalog);

// That of --device; by default the first GPU, or the CPU on a machine that has none.
std::unique_ptr<Device> open_chosen_device(const CommonArguments& common, const Catalog& catalog);

// What to start this program with, for a worker on that device.
std::vector<std::string> worker_arguments(const CommonArguments& common);

// "NVIDIA H100 80GB HBM3 (sm_90, nvrtc 13.0)"
std::string describe(const DeviceIdentity& device);

}  // namespace ft
