// Workload files: the problems that a user wants tuned or checked.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/problem.hpp"

namespace ft {

inline constexpr int kWorkloadsVersion = 1;
inline constexpr std::size_t kMaxWorkloads = 100'000;

// Flat, in [N, C, H, W] order whatever the layout.
struct KnownAnswer {
  std::vector<double> input;
  std::vector<double> filter;
  std::vector<double> expected;
  double tolerance = 0;
};

struct Workload {
  std::string name;
  Problem problem;
  double calls = 1;
  std::optional<KnownAnswer> answer;
};

// `file` names the text in errors.
std::vector<Workload> parse_workloads(std::string_view text, const std::string& file);

// One line a workload. An empty name is made from the fields.
std::string to_text(const std::vector<Workload>& workloads);

// `text`, which is empty or reads as `old`, with the calls of `workloads` and with those that it has after
// the old ones. All else stays as it was written.
std::string rewrite(std::string_view text, const std::vector<Workload>& old,
                    const std::vector<Workload>& workloads);

}  // namespace ft
