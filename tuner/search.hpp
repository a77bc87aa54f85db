// Finds the winner for one problem: sweep candidates, time the finalists in turns, probe the best.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/evaluator.hpp"
#include "tuner/order.hpp"

namespace ft {

struct Measured {
  Candidate candidate;
  Outcome outcome;  // the latest: it has the time from the finals, and any failure of a probe
};

struct SearchResult {
  std::vector<Measured> measured;     // the default first
  std::optional<std::size_t> winner;  // none where no candidate passed
  bool cut_short = false;             // by SearchLimits
  double floor_us = 0;
  Conditions conditions;  // the disturbances that left any candidate without a usable time
};

// How a time budget cuts a search short.
struct SearchLimits {
  // Asked before each candidate that is not required, until it says no.
  std::function<bool(const std::vector<Measured>& so_far)> may_sweep = [](const auto&) { return true; };
  // Asked before each round of the finals but the first.
  std::function<bool()> may_repeat = [] { return true; };
};

// `order` was made from `candidates`. The incumbent stays unless it is clearly beaten, and the default and
// the untuned choice unless they are beaten by more than the noise. A disturbed time beats nothing.
SearchResult search(const Problem& problem, const std::vector<Candidate>& candidates, SweepOrder order,
                    Evaluator& evaluator, const SearchLimits& limits = {});

// The first part of a search alone: what was checked and timed, with no finals and no probes.
std::vector<Measured> sweep(const Problem& problem, const std::vector<Candidate>& candidates,
                            SweepOrder order, Evaluator& evaluator);

}  // namespace ft
