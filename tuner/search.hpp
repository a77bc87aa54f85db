// Finds the winner for one problem: sweep the candidates, time the finalists in turns, probe the best.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "tuner/evaluator.hpp"

namespace ft {

struct Candidate {
  Config config;
  bool is_default = false;
  bool is_stock = false;
  bool may_win = true;  // false: measured, to be shown, only
};

struct Measured {
  Candidate candidate;
  Outcome outcome;  // its latest: with the finals' time, and a probe's rejection
};

struct SearchResult {
  std::vector<Measured> measured;
  std::optional<std::size_t> winner;  // none where no candidate passed
  double floor_us = 0;
  Conditions conditions;
};

// `go_on(done)` is asked before each candidate; once it says no, only the default and stock are still
// measured. The default stays unless it is beaten by more than the noise.
SearchResult search(const Problem& problem, const std::vector<Candidate>& candidates, Evaluator& evaluator,
                    const std::function<bool(std::size_t done)>& go_on);

}  // namespace ft
