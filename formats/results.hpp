// Benchmark results: Google Benchmark's JSON, from `firtune bench` or from any other program.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace ft {

// The version of what firtune adds: the names of its rows, and its keys in the context.
inline constexpr int kResultsVersion = 1;
inline constexpr const char* kResultsVersionKey = "firtune_results_version";

// `firtune bench` names a row WORKLOAD/ROLE. Another program's rows all count as `selected`.
enum class Role { selected, stock, default_rule, floor };

inline constexpr std::array<std::string_view, 4> kRoleNames{"selected", "stock", "default", "floor"};

constexpr std::string_view name_of(Role role) { return kRoleNames[static_cast<int>(role)]; }

// One benchmark's repetitions in one process.
struct Series {
  std::string name;  // in full, as the file has it
  std::string workload;
  Role role = Role::selected;
  std::string label;
  std::vector<double> times_us;  // finite and above 0; not empty unless it failed
  std::string failure;           // empty where there was none
};

// Another implementation's median, from `python -m firtune.peers`. The gate does not judge it.
struct PeerTime {
  std::string workload;
  std::string peer;
  double time_us = 0;
};

// From the same program: one contender's geometric mean over the workloads of a suite that it ran.
struct SuiteMean {
  std::string suite;
  std::string contender;  // "firtune", or a peer
  std::int64_t workloads = 0;
  double over_floor = 0;
};

// One process's results.
struct Results {
  std::string file;
  std::map<std::string, std::string> context;  // the strings and numbers of the file's context
  std::string device;                          // times can be compared only where this is equal
  bool shared = false;                         // another process was on the GPU
  std::vector<Series> series;
  std::vector<PeerTime> peers;  // without those that failed
  std::vector<SuiteMean> means;

  // Empty where the context lacks the key.
  [[nodiscard]] std::string about(const std::string& key) const;
};

// Takes the NaN and Infinity that Google Benchmark writes. `file` names the text in errors.
Results parse_results(std::string_view text, const std::string& file);

// A file, or each *.json of a folder in the order of their names.
std::vector<Results> load_results(const std::filesystem::path& path);

}  // namespace ft
