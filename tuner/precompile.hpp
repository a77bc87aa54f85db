// Which kernels to compile for a machine that has no compiler.
#pragma once

#include <vector>

#include "device/cuda/precompile.hpp"
#include "formats/table.hpp"
#include "formats/workloads.hpp"
#include "kernels/catalog.hpp"

namespace ft {

// Every kernel that the selector may pick for these workloads, on any card of this architecture.
//
// A recorded workload represents many similar problems. Each of them gets the kernels of a table entry in its
// class, or else those that the workload gets without a table, so both are included.
std::vector<GpuKernel> kernels_to_precompile(const std::vector<Workload>& workloads, const Catalog& catalog,
                                             const Table& table, const Architecture& architecture,
                                             bool allow_nondeterministic, const Warn& warn);

}  // namespace ft
