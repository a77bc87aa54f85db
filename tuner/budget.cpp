#include "tuner/budget.hpp"

#include <algorithm>
#include <cmath>

namespace ft {

double guessed_stake(const Workload& workload) {
  constexpr double kCallBytes = 1 << 20;  // what starting a call costs, roughly, in bytes moved
  return workload.calls * (static_cast<double>(workload.problem.bytes()) + kCallBytes);
}

bool Budget::has_room(double turns) const {
  return !total_ || clock_() + turns * (opening_.value.value_or(0) + closing_.value.value_or(0)) < *total_;
}

void Budget::begin_turn(const Workload& workload, std::size_t later, double later_stake) {
  turn_ = {.calls = workload.calls,
           .stake = guessed_stake(workload),
           .later = static_cast<double>(later),
           .later_stake = later_stake,
           .began = clock_(),
           .finals_end = total_.value_or(HUGE_VAL)};
}

void Budget::plan_sweep(std::optional<double> default_us) {
  const double now = clock_();
  opening_.add(now - turn_.began);
  if (default_us > 0) {
    const double surprise = std::log(turn_.calls * *default_us / turn_.stake);
    turn_.stake *= std::exp(surprise - log_surprise_.value.value_or(surprise));
    log_surprise_.add(surprise);
  }
  const double left = std::max(*total_ - now, 0.0);
  const double closing = closing_.value.value_or(std::min(left / 3, 5 * *opening_.value));
  // Where not all can have a turn, a sweep here wins more than the bare defaults of the least of them.
  const double reserved = std::min(turn_.later * (*opening_.value + closing), 0.75 * left);
  turn_.sweep_ends = now + (left - reserved - closing) * turn_.stake / (turn_.stake + turn_.later_stake);
  turn_.finals_end = *total_ - reserved - closing / 2;
}

bool Budget::may_sweep(std::optional<double> default_us) {
  if (!total_) return true;
  if (!turn_.sweep_ends) plan_sweep(default_us);
  turn_.last_asked = clock_();
  return turn_.last_asked < *turn_.sweep_ends;
}

bool Budget::may_repeat() const { return clock_() < turn_.finals_end; }

void Budget::end_turn() {
  if (turn_.sweep_ends) closing_.add(clock_() - turn_.last_asked);
}

}  // namespace ft
