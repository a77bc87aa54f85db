// Shares a run's time among its workloads, by what can be won on each: calls times time.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/identity.hpp"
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
  Budget(std::optional<double> seconds, RunClock clock, DeviceKind device)
      : total_{seconds}, clock_{std::move(clock)}, device_{device} {}

  [[nodiscard]] double fraction_spent() const { return total_ ? clock_() / *total_ : 0; }
  // Whether another turn for it would leave its sweep as long as its opening and closing.
  [[nodiscard]] bool is_worth_a_turn(const Workload& workload) const;

  // The workloads whose turns come next, in order.
  void line_up(const std::vector<const Workload*>& workloads);
  // False where it would not fit and a later one would.
  bool begin_turn(std::size_t index);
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

  struct Waiting {
    const Workload* workload;
    double stakes;  // sums, from this one to the last
    double hefts;
    double least_heft;
  };

  struct Turn {
    std::size_t index = 0;
    double began = 0;
    double opened = 0;
    double last_asked = 0;
    std::optional<double> sweep_ends;
    double finals_end = 0;
  };

  [[nodiscard]] double heft(const Workload& workload) const;
  [[nodiscard]] bool fits(double hefts) const;
  void plan_sweep(std::optional<double> default_us);

  std::optional<double> total_;
  RunClock clock_;
  DeviceKind device_;
  std::vector<Waiting> line_;  // and an empty place after the last
  Turn turn_;
  double swept_ = 0;  // seconds, in all turns so far
  Average opening_;   // seconds per unit of heft
  Average closing_;
  Average log_surprise_;  // measured stakes over guessed ones
};

}  // namespace ft
