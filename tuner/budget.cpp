#include "tuner/budget.hpp"

#include <algorithm>
#include <cmath>

namespace ft {
namespace {

constexpr double kMargin = 1.1;  // on the overhead of the turns to come

double cost_in_bytes(const Workload& workload) {
  constexpr double kCallBytes = 1 << 20;  // what starting a call costs, roughly, in bytes moved
  return static_cast<double>(workload.problem.bytes()) + kCallBytes;
}

}  // namespace

double guessed_priority(const Workload& workload) { return workload.calls * cost_in_bytes(workload); }

// A turn's overhead is proportional to this. On a GPU it is mostly compiling, whatever the problem's size.
double Budget::overhead_units(const Workload& workload) const {
  return device_ == DeviceKind::cpu ? cost_in_bytes(workload) : 1;
}

bool Budget::fits(double units) const {
  return !total_ ||
         clock_() + units * (setup_cost_.value.value_or(0) + finish_cost_.value.value_or(0)) < *total_;
}

bool Budget::is_worth_a_turn(const Workload& workload) const { return fits(2 * overhead_units(workload)); }

void Budget::schedule(const std::vector<const Workload*>& workloads) {
  queue_.assign(workloads.size() + 1, {.least_overhead = HUGE_VAL});
  for (std::size_t i = workloads.size(); i-- > 0;) {
    queue_[i] = {workloads[i], queue_[i + 1].priorities + guessed_priority(*workloads[i]),
                 queue_[i + 1].overhead_sum + overhead_units(*workloads[i]),
                 std::min(queue_[i + 1].least_overhead, overhead_units(*workloads[i]))};
  }
}

bool Budget::begin_turn(std::size_t index) {
  turn_ = {.index = index, .began = clock_(), .finals_end = total_.value_or(HUGE_VAL)};
  return fits(overhead_units(*queue_[index].workload)) || !fits(queue_[index].least_overhead);
}

void Budget::plan_sweep(std::optional<double> default_us) {
  const Workload& workload = *queue_[turn_.index].workload;
  const double now = clock_();
  const double left = std::max(*total_ - now, 0.0);
  turn_.sweep_began = now;
  setup_cost_.add((now - turn_.began) / overhead_units(workload));
  double priority = guessed_priority(workload);
  if (default_us > 0) {
    const double guess_error = std::log(workload.calls * *default_us / priority);
    priority *= std::exp(guess_error - log_guess_error_.value.value_or(guess_error));
    log_guess_error_.add(guess_error);
  }
  const double usual_finish = finish_cost_.value.value_or(2 * *setup_cost_.value);
  // Until a finish has been timed, allow plenty for it: one that overruns the budget loses its entry.
  const double finish =
      std::clamp(usual_finish * overhead_units(workload), finish_cost_.value ? 0 : left / 12, left / 2);
  const double spare = left - finish;

  // A turn without a sweep gains nothing. So if a turn for every workload would leave the sweeps less than a
  // quarter of the budget, plan for only as many turns as leave the sweeps half of the spare time.
  const auto next = queue_.begin() + turn_.index + 1;
  const auto cost_before = [&](const Queued& place) {
    return (next->overhead_sum - place.overhead_sum) * (*setup_cost_.value + usual_finish) * kMargin;
  };
  auto end = queue_.end() - 1;
  if (swept_ + spare - cost_before(*end) < *total_ / 4) {
    end = std::partition_point(next, end,
                               [&](const Queued& place) { return cost_before(place) <= spare / 2; }) -
          1;
  }
  turn_.sweep_ends =
      now + (spare - cost_before(*end)) * priority / (priority + (next->priorities - end->priorities));
  turn_.finals_end = std::min(*turn_.sweep_ends + finish / 2, *total_ - cost_before(*end) - finish * 0.75);
}

bool Budget::may_sweep(std::optional<double> default_us) {
  if (!total_) return true;
  if (!turn_.sweep_ends) plan_sweep(default_us);
  turn_.last_asked = clock_();
  return turn_.last_asked < *turn_.sweep_ends;
}

bool Budget::may_repeat() const { return clock_() < turn_.finals_end; }

void Budget::end_turn() {
  if (!turn_.sweep_ends) return;
  swept_ += turn_.last_asked - turn_.sweep_began;
  finish_cost_.add((clock_() - turn_.last_asked) / overhead_units(*queue_[turn_.index].workload));
}

}  // namespace ft
