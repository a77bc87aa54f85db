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
  Outcome outcome;  // its latest: with the finals' time, and a probe's rejection
};

struct SearchResult {
  std::vector<Measured> measured;     // the default first
  std::optional<std::size_t> winner;  // none where no candidate passed
  bool cut_short = false;             // by the pace
  double floor_us = 0;
  Conditions conditions;  // what left any candidate without a clean time
};

// How a budget hurries a search.
struct Pace {
  // Asked before each candidate that is not required, until it says no.
  std::function<bool(const std::vector<Measured>& so_far)> may_sweep = [](const auto&) { return true; };
  // Asked before each round of the finals but the first.
  std::function<bool()> may_repeat = [] { return true; };
};

// `order` is over `candidates`. The incumbent stays unless it is clearly beaten, and the default and the
// untuned choice unless they are beaten by more than the noise. A disturbed time beats nothing.
SearchResult search(const Problem& problem, const std::vector<Candidate>& candidates, Order order,
                    Evaluator& evaluator, const Pace& pace = {});

// The first part of a search alone: what was checked and timed, with no finals and no probes.
std::vector<Measured> sweep(const Problem& problem, const std::vector<Candidate>& candidates, Order order,
                            Evaluator& evaluator);

}  // namespace ft
