// The limits that Linux's control groups, of version 1 or 2, set on this process: a container's, or a batch
// job's. The tightest of its own group's and those above it counts.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

namespace ft {

// /proc and the groups' files are looked for under `root`.

// The CPU quota, in whole CPUs, rounded up.
std::optional<std::int64_t> cgroup_cpus(const std::filesystem::path& root = "/");

// The memory limit, less what is in use and is not a cache of files.
std::optional<std::int64_t> cgroup_free_bytes(const std::filesystem::path& root = "/");

}  // namespace ft
