// Which candidate a sweep measures next. That depends only on the times so far, so a sweep that is resumed
// from the journal takes the same path.
#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/trial.hpp"

namespace ft {

struct Candidate {
  Config config;
  bool is_default = false;
  bool is_stock = false;
  bool may_win = true;        // if false, it is measured only to be shown
  bool is_incumbent = false;  // the table has it for this problem now

  // Measured whatever the strategy and the budget.
  [[nodiscard]] bool required() const { return is_default || is_stock || is_incumbent; }
};

enum class Strategy {
  local,  // from each family's default, the seeds and a few others, towards the fastest so far
  exhaustive,
  random,
};

struct SearchOptions {
  Strategy strategy = Strategy::local;
  std::size_t limit = 60;  // candidates for one problem; exhaustive has none
  std::uint64_t seed = 0;  // for random
  std::size_t ahead = 8;   // chosen before their turn, so that they compile while others are measured
};

class SweepOrder {
 public:
  // `candidates` begin with the default and stock, and a family's first is its default.
  SweepOrder(const std::vector<Candidate>& candidates, const SearchOptions& options);

  // Has a local search try the candidates nearest to these, which lead on similar problems.
  void suggest(const std::vector<Config>& seeds);

  // Fixes which come next, until that is so many or none is left.
  void choose(std::size_t count);
  // An index into the candidates; none once the search is over.
  std::optional<std::size_t> next();
  void learn(std::size_t index, const Outcome& outcome);

  // Up to `count` that are likely to come next, soonest first.
  [[nodiscard]] std::vector<std::size_t> likely(std::size_t count) const;

 private:
  void take(std::size_t index);
  [[nodiscard]] bool is_given_up(std::size_t index) const;
  [[nodiscard]] std::vector<std::size_t> promising() const;

  const std::vector<Candidate>& candidates_;
  SearchOptions options_;
  std::deque<std::size_t> queue_;
  std::vector<bool> taken_;
  std::size_t count_ = 0;  // of those taken
  // Logarithms of times: per candidate, a guess from its measured neighbours; and the best measured.
  std::vector<std::optional<double>> guesses_;
  std::optional<double> best_;
  std::map<std::string, double> users_best_;  // of each family from a file
  std::map<std::string, int> faults_;         // by family, in a row
};

// The winners or leaders so far, from which the search of a similar problem starts.
class PastWinners {
 public:
  // In place of what it had for a problem of the same features.
  void add(const Problem& problem, const Config& config);
  // The winners of the nearest few problems of the same class.
  [[nodiscard]] std::vector<Config> near(const Problem& problem) const;

 private:
  struct Winner {
    std::vector<double> features;
    Config config;
  };

  std::unordered_map<std::string, std::deque<Winner>> by_class_;
};

}  // namespace ft
