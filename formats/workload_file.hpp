// Adding to a workload file on disk that others may be adding to as well.
#pragma once

#include <filesystem>
#include <functional>

#include "formats/workloads.hpp"

namespace ft {

// None where the file is missing or empty.
std::vector<Workload> read_workloads_if_any(const std::filesystem::path& path);

// Reads the workloads, applies `change` and replaces the file, all under a lock. `change` may alter calls and
// append workloads; all else stays as it was written. Where anything throws, the file stays as it was.
void update_workloads(const std::filesystem::path& path,
                      const std::function<void(std::vector<Workload>&)>& change);

}  // namespace ft
