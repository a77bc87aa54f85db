#include "tuner/budget.hpp"

#include <algorithm>
#include <cmath>

namespace ft {
namespace {

constexpr double kMargin = 1.1;  // on the openings and closings to come

double work_of(const Workload& workload) {
  constexpr double kCallBytes = 1 << 20;  // what starting a call costs, roughly, in bytes moved
  return static_cast<double>(workload.problem.bytes()) + kCallBytes;
}

}  // namespace

double guessed_stake(const Workload& workload) { return workload.calls * work_of(workload); }

// What an opening and a closing grow with. On a GPU they are mostly compiling, whatever the size.
double Budget::heft(const Workload& workload) const {
  return device_ == DeviceKind::cpu ? work_of(workload) : 1;
}

bool Budget::fits(double hefts) const {
  return !total_ || clock_() + hefts * (opening_.value.value_or(0) + closing_.value.value_or(0)) < *total_;
}

bool Budget::is_worth_a_turn(const Workload& workload) const { return fits(2 * heft(workload)); }

void Budget::line_up(const std::vector<const Workload*>& workloads) {
  line_.assign(workloads.size() + 1, {.least_heft = HUGE_VAL});
  for (std::size_t i = workloads.size(); i-- > 0;) {
    line_[i] = {workloads[i], line_[i + 1].stakes + guessed_stake(*workloads[i]),
                line_[i + 1].hefts + heft(*workloads[i]),
                std::min(line_[i + 1].least_heft, heft(*workloads[i]))};
  }
}

bool Budget::begin_turn(std::size_t index) {
  turn_ = {.index = index, .began = clock_(), .finals_end = total_.value_or(HUGE_VAL)};
  return fits(heft(*line_[index].workload)) || !fits(line_[index].least_heft);
}

void Budget::plan_sweep(std::optional<double> default_us) {
  const Workload& workload = *line_[turn_.index].workload;
  const double now = clock_();
  const double left = std::max(*total_ - now, 0.0);
  turn_.opened = now;
  opening_.add((now - turn_.began) / heft(workload));
  double stake = guessed_stake(workload);
  if (default_us > 0) {
    const double surprise = std::log(workload.calls * *default_us / stake);
    stake *= std::exp(surprise - log_surprise_.value.value_or(surprise));
    log_surprise_.add(surprise);
  }
  const double usual_closing = closing_.value.value_or(2 * *opening_.value);
  // Until one has been seen, err on the long side: a closing that overruns the budget loses its entry.
  const double closing = std::clamp(usual_closing * heft(workload), closing_.value ? 0 : left / 12, left / 2);
  const double spare = left - closing;

  // A turn without a sweep wins nothing. So where turns for all would leave the sweeps less than a quarter of
  // the budget, count on only as many as leave them half.
  const auto next = line_.begin() + turn_.index + 1;
  const auto cost_before = [&](const Waiting& place) {
    return (next->hefts - place.hefts) * (*opening_.value + usual_closing) * kMargin;
  };
  auto end = line_.end() - 1;
  if (swept_ + spare - cost_before(*end) < *total_ / 4) {
    end = std::partition_point(next, end,
                               [&](const Waiting& place) { return cost_before(place) <= spare / 2; }) -
          1;
  }
  turn_.sweep_ends = now + (spare - cost_before(*end)) * stake / (stake + (next->stakes - end->stakes));
  turn_.finals_end = std::min(*turn_.sweep_ends + closing / 2, *total_ - cost_before(*end) - closing * 0.75);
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
  swept_ += turn_.last_asked - turn_.opened;
  closing_.add((clock_() - turn_.last_asked) / heft(*line_[turn_.index].workload));
}

}  // namespace ft
