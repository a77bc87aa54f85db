// Shares a run's time among its workloads, by what can be won on each: calls times time.
#pragma once

#include <functional>
#include <optional>

#include "formats/workloads.hpp"

namespace ft {

// Seconds since the run began.
using RunClock = std::function<double()>;

// Stands in for calls times time until a workload's default has been timed.
double guessed_stake(const Workload& workload);

// A workload's turn is an opening (the reference, the default and stock), a sweep, and a closing (finals and
// probes). Only the sweep can stretch, so it gets its share of what the openings and closings to come leave.
class Budget {
 public:
  // No `seconds`: no limit.
  Budget(std::optional<double> seconds, RunClock clock) : total_{seconds}, clock_{std::move(clock)} {}

  [[nodiscard]] double fraction_spent() const { return total_ ? clock_() / *total_ : 0; }
  // Whether `turns` more, of the usual length less their sweeps, would fit.
  [[nodiscard]] bool has_room(double turns) const;

  // `later` workloads come after this one, and `later_stake` is the sum of their guessed stakes.
  void begin_turn(const Workload& workload, std::size_t later, double later_stake);
  // `default_us` is missing where the default failed.
  bool may_sweep(std::optional<double> default_us);
  [[nodiscard]] bool may_repeat() const;
  void end_turn();

 private:
  // Recent values count most: turns come in order of falling stake, so those to come are like the latest.
  struct Average {
    std::optional<double> value;
    void add(double sample) { value = (value.value_or(sample) + sample) / 2; }
  };

  struct Turn {
    double calls = 1;
    double stake = 0;
    double later = 0;
    double later_stake = 0;
    double began = 0;
    double last_asked = 0;
    std::optional<double> sweep_ends;
    double finals_end = 0;
  };

  void plan_sweep(std::optional<double> default_us);

  std::optional<double> total_;
  RunClock clock_;
  Turn turn_;
  Average opening_;
  Average closing_;
  Average log_surprise_;  // measured stakes over guessed ones
};

}  // namespace ft
