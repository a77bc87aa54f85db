// Which candidate a sweep measures next. It depends only on the times so far, so a sweep that is answered
// from the journal retraces its steps.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "core/config.hpp"

namespace ft {

struct Candidate {
  Config config;
  bool is_default = false;
  bool is_stock = false;
  bool may_win = true;        // false: measured, to be shown, only
  bool is_incumbent = false;  // the table has it for this problem now
  bool is_untuned = false;    // the selector gives it where there is no table

  // Measured whatever the strategy and the budget.
  [[nodiscard]] bool required() const { return is_default || is_stock || is_incumbent || is_untuned; }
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
};

class Order {
 public:
  // `candidates` begin with the default and stock, and a family's first is its default. `seeds` won on
  // similar problems, and need not be among them.
  Order(const std::vector<Candidate>& candidates, const SearchOptions& options,
        const std::vector<Config>& seeds = {});

  // An index into the candidates; none once the search is over.
  std::optional<std::size_t> next();
  // Of a candidate that passed and may win.
  void learn(std::size_t index, double time_us);

  // Up to `count` that are likely to come next, soonest first.
  [[nodiscard]] std::vector<std::size_t> likely(std::size_t count) const;

 private:
  void take(std::size_t index);
  void open_locally(const std::vector<Config>& seeds);
  [[nodiscard]] std::vector<std::size_t> promising() const;

  const std::vector<Candidate>& candidates_;
  SearchOptions options_;
  std::deque<std::size_t> queue_;
  std::vector<bool> taken_;
  std::size_t count_ = 0;  // of those taken
  // Logarithms of times: per candidate, a guess from its measured neighbours; and the best measured.
  std::vector<std::optional<double>> guesses_;
  std::optional<double> best_;
};

}  // namespace ft
