// Picks the winner among a sweep's candidates: times the finalists in turns, and probes the best.
#pragma once

#include <optional>
#include <vector>

#include "tuner/evaluator.hpp"
#include "tuner/order.hpp"

namespace ft {

struct Measured {
  Candidate candidate;
  Outcome outcome;  // the latest: it has the time from the finals, and any failure of a probe

  [[nodiscard]] bool can_win() const { return outcome.ok() && candidate.may_win; }
  [[nodiscard]] bool is_disturbed() const { return outcome.conditions.disturbed(); }
};

struct SearchResult {
  std::vector<Measured> measured;     // the default first
  std::optional<std::size_t> winner;  // none where no candidate passed
  bool cut_short = false;             // by the budget
  double floor_us = 0;
  Conditions conditions;  // the disturbances that left any candidate without a usable time
};

// From the sweep's times alone. None where no candidate can win.
std::optional<std::size_t> likely_winner(const std::vector<Measured>& measured);

// The incumbent stays unless it is clearly beaten, and the default unless it is
// beaten by more than the noise. A disturbed time beats nothing. After a sweep that was cut short, their
// only rival is the likely winner, and there are fewer rounds.
SearchResult hold_finals(const Problem& problem, std::vector<Measured> measured, bool cut_short,
                         Evaluator& evaluator);

}  // namespace ft
