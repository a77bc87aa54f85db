#include "device/cpu/cgroup.hpp"

#include <algorithm>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;
using Limit = std::optional<std::int64_t>;

bool lists(const std::string& list, const std::string& item) {
  return ("," + list + ",").find("," + item + ",") != std::string::npos;
}

// The process's group in the hierarchy of that controller; of version 2, for an empty one.
fs::path own_group(const fs::path& root, const std::string& controller) {
  std::ifstream file{root / "proc/self/cgroup"};
  for (std::string id, controllers, group;
       std::getline(file, id, ':') && std::getline(file, controllers, ':') && std::getline(file, group);) {
    if (lists(controllers, controller)) return group;
  }
  return {};
}

// The folders of the process's group and of those above it, as far as they are mounted.
std::vector<fs::path> folders_of(const fs::path& root, const std::string& controller) {
  std::vector<fs::path> folders;
  std::ifstream mounts{root / "proc/self/mountinfo"};
  for (std::string line; std::getline(mounts, line);) {
    // ID PARENT DEVICE GROUP FOLDER OPTIONS [TAG...] - TYPE SOURCE CONTROLLERS
    const std::vector<std::string> fields = split(line, ' ');
    if (fields.size() < 10) continue;
    const std::string& type = fields[fields.size() - 3];
    if (type != "cgroup2" && !(type == "cgroup" && lists(fields.back(), controller))) continue;
    const fs::path below = own_group(root, type == "cgroup" ? controller : "").lexically_relative(fields[3]);
    if (below.empty() || *below.begin() == "..") continue;
    folders.push_back(root / fs::path{fields[4]}.relative_path());
    for (const fs::path& name : below) folders.push_back(folders.back() / name);
  }
  return folders;
}

Limit tightest(const std::vector<fs::path>& folders, const std::function<Limit(const fs::path&)>& limit_in) {
  Limit least;
  for (const fs::path& folder : folders) {
    if (const Limit limit = limit_in(folder)) least = std::min(least.value_or(*limit), *limit);
  }
  return least;
}

// None for a missing file, and for "max".
Limit number_in(const fs::path& path) {
  std::int64_t number = 0;
  return std::ifstream{path} >> number ? Limit{number} : std::nullopt;
}

// In version 1, the figures that count the groups below too begin with "total_".
std::int64_t cached_bytes(const fs::path& folder, const std::string& prefix) {
  std::ifstream file{folder / "memory.stat"};
  std::int64_t sum = 0;
  std::string key;
  for (std::uint64_t bytes = 0; file >> key >> bytes;) {
    if (key == prefix + "active_file" || key == prefix + "inactive_file")
      sum += static_cast<std::int64_t>(bytes);
  }
  return sum;
}

}  // namespace

Limit cgroup_cpus(const fs::path& root) {
  return tightest(folders_of(root, "cpu"), [](const fs::path& folder) -> Limit {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (!(std::ifstream{folder / "cpu.max"} >> quota >> period)) {
      quota = number_in(folder / "cpu.cfs_quota_us").value_or(0);
      period = number_in(folder / "cpu.cfs_period_us").value_or(0);
    }
    if (quota <= 0 || period <= 0) return {};
    return ceil_div(quota, period);
  });
}

Limit cgroup_free_bytes(const fs::path& root) {
  return tightest(folders_of(root, "memory"), [](const fs::path& folder) -> Limit {
    const Limit first_version = number_in(folder / "memory.limit_in_bytes");
    const Limit limit = first_version ? first_version : number_in(folder / "memory.max");
    if (!limit) return {};
    const std::int64_t used =
        number_in(folder / (first_version ? "memory.usage_in_bytes" : "memory.current")).value_or(0) -
        cached_bytes(folder, first_version ? "total_" : "");
    return *limit - std::clamp<std::int64_t>(used, 0, *limit);
  });
}

}  // namespace ft
