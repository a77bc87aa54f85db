// Thinning: the few configurations that serve all the workloads of a class nearly as well as their own
// winners.
//
// A table made of those is for shapes that it does not list. A configuration that is good on several shapes
// is likely good between them, and a program whose sizes change compiles fewer kernels.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/search.hpp"

namespace ft {

inline constexpr double kThinSlack = 1.03;  // times a workload's best

// Per workload and configuration, a time; none where it was not measured or did not pass.
using TimeMatrix = std::vector<std::vector<std::optional<double>>>;

// Configurations such that each workload with any time has one within kThinSlack of its best. Greedy: each
// covers the most workloads that are left, and among equals is the fastest on them.
std::vector<std::size_t> cover(const TimeMatrix& times);

struct ThinSubject {
  const Problem& problem;
  std::vector<Candidate> candidates;
};

// Sweeps each subject, times the leaders of each on the others, and gives each subject those of the cover
// that come near its best. `begin(i)` comes before each run of trials for subject i. One that does not fit,
// or whose times stay disturbed, gets none.
std::vector<std::vector<Config>> thin(const std::vector<ThinSubject>& subjects, const SearchOptions& options,
                                      Evaluator& evaluator, const std::function<void(std::size_t)>& begin);

}  // namespace ft
