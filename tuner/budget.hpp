// Shares a run's time among its workloads, in proportion to their priority: calls times the time of a call.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "core/config.hpp"
#include "formats/workloads.hpp"

namespace ft {

// Seconds since the run began.
using RunClock = std::function<double()>;

// An estimate from the workload's size, for use until its default has been timed.
double guessed_priority(const Workload& workload);

// A workload's turn has three parts: the setup (the reference, the default and stock), the sweep, and the
// finish (finals and probes). Setup and finish are overhead that cannot be shortened. So the sweeps share the
// time that is left once the overhead of all turns to come is set aside.
class Budget {
 public:
  // No `seconds`: no limit.
  Budget(std::optional<double> seconds, RunClock clock, DeviceKind device)
      : total_{seconds}, clock_{std::move(clock)}, device_{device} {}

  [[nodiscard]] double fraction_spent() const { return total_ ? clock_() / *total_ : 0; }
  // Whether the time left allows it another turn whose sweep is at least as long as its overhead.
  [[nodiscard]] bool is_worth_a_turn(const Workload& workload) const;

  // The workloads whose turns come next, in order.
  void schedule(const std::vector<const Workload*>& workloads);
  // False where this turn should be skipped: it would not fit in the time left, and a later one would.
  bool begin_turn(std::size_t index);
  // `default_us` is missing where the default failed.
  bool may_sweep(std::optional<double> default_us);
  [[nodiscard]] bool may_repeat() const;
  void end_turn();

 private:
  // Recent values count most: turns come in order of falling priority, so the next resemble the latest.
  struct Average {
    std::optional<double> value;
    void add(double sample) { value = (value.value_or(sample) + sample) / 2; }
  };

  struct Queued {
    const Workload* workload;
    double priorities;  // these three cover this workload and all after it
    double overhead_sum;
    double least_overhead;
  };

  struct Turn {
    std::size_t index = 0;
    double began = 0;
    double sweep_began = 0;
    double last_asked = 0;
    std::optional<double> sweep_ends;
    double finals_end = 0;
  };

  [[nodiscard]] double overhead_units(const Workload& workload) const;
  [[nodiscard]] bool fits(double units) const;
  void plan_sweep(std::optional<double> default_us);

  std::optional<double> total_;
  RunClock clock_;
  DeviceKind device_;
  std::vector<Queued> queue_;  // with an empty element after the last
  Turn turn_;
  double swept_ = 0;    // seconds, in all turns so far
  Average setup_cost_;  // seconds per overhead unit
  Average finish_cost_;
  Average log_guess_error_;  // the logarithm of measured priority over guessed priority
};

}  // namespace ft
