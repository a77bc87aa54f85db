// Plain launches inside NVTX ranges, and the commands that show them in Nsight.
#pragma once

#include <string>
#include <vector>

#include "bench/timed_workload.hpp"

namespace ft {

// Warms up outside any range, then makes `launches` calls inside one that has the workload's name. Returns
// the configuration that ran. Throws OutOfMemory where the workload does not fit.
std::string profile(const BenchTarget& target, const BenchJob& job, int launches);

// The value of ncu's --nvtx-include that takes the kernels inside this workload's range.
std::string ncu_filter(const std::string& workload);

// A line that a POSIX shell splits into these very words.
std::string shell_line(const std::vector<std::string>& words);

}  // namespace ft
