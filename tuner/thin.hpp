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

inline constexpr double kThinTolerance = 1.03;  // times a workload's best

// Per workload and configuration, a time; none where it was not measured or did not pass.
using TimeMatrix = std::vector<std::vector<std::optional<double>>>;

// Configurations such that each workload with any time has one within kThinTolerance of its best. Greedy:
// each covers the most workloads that are left, and among equals is the fastest on them.
std::vector<std::size_t> cover(const TimeMatrix& times);

struct ThinInput {
  const Problem& problem;
  std::vector<Candidate> candidates;
};

// Sweeps each input, and times its fastest configurations on all the others. Returns a shortlist per input:
// the configurations of the cover that come near its best. The list is empty if the input does not fit, or
// its times stay disturbed. `begin(i)` is called before each series of trials for input i.
std::vector<std::vector<Config>> thin(const std::vector<ThinInput>& inputs, const SearchOptions& options,
                                      Evaluator& evaluator, const std::function<void(std::size_t)>& begin);

}  // namespace ft
