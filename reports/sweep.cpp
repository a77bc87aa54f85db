#include "reports/sweep.hpp"

#include <algorithm>

#include "core/statistics.hpp"

namespace ft {

std::optional<double> Sweep::Candidate::time_us() const {
  return finals_us.empty() ? sweep_us : median(finals_us);
}

void Sweep::add(const JournalRecord& record) {
  if (problem_ != record.trial.problem) {
    *this = {};
    workload = record.workload;
    device = record.device.name;
    problem_ = record.trial.problem;
  }
  const Outcome& outcome = record.outcome;
  const Stage stage = record.trial.stage;
  const std::optional<double> time_us = outcome.time_us > 0 ? outcome.time_us : std::nullopt;
  if (stage == Stage::floor) {
    if (time_us) floors_us_.push_back(*time_us);
    return;
  }
  const std::string key = to_string(record.trial.config);
  if (stage == Stage::sweep && places_.try_emplace(key, candidates_.size()).second)
    candidates_.emplace_back();
  const auto place = places_.find(key);
  if (place == places_.end()) return;

  Candidate& candidate = candidates_[place->second];
  if (stage == Stage::sweep)
    candidate = {.config = record.trial.config, .error = outcome.error, .sweep_us = time_us};
  if (stage == Stage::final && time_us && !outcome.conditions.disturbed())
    candidate.finals_us.push_back(*time_us);
  if (!outcome.ok()) {
    candidate.status = outcome.status;
    candidate.reason = outcome.reason;
  }
}

const Sweep::Candidate* Sweep::find(const std::string& config) const {
  const auto place = places_.find(config);
  return place == places_.end() ? nullptr : &candidates_[place->second];
}

// A sweep begins with the default.
const Sweep::Candidate* Sweep::default_rule() const {
  return candidates_.empty() ? nullptr : &candidates_.front();
}

const Sweep::Candidate* Sweep::stock() const {
  const auto found = std::find_if(candidates_.begin(), candidates_.end(), [](const Candidate& candidate) {
    return candidate.config.family == name_of(Role::stock);
  });
  return found == candidates_.end() ? nullptr : &*found;
}

const Sweep::Candidate* Sweep::fastest() const {
  const auto rank = [](const Candidate& c) { return std::pair{c.finals_us.empty(), c.time_us()}; };
  const Candidate* best = nullptr;
  for (const Candidate& candidate : candidates_) {
    if (candidate.status != Status::ok || !candidate.time_us()) continue;
    if (best == nullptr || rank(candidate) < rank(*best)) best = &candidate;
  }
  return best;
}

Standing Sweep::standing() const {
  const auto time = [](const Candidate* c) { return c == nullptr ? std::nullopt : c->time_us(); };
  const Candidate* best = fastest();
  return {workload,
          device,
          best == nullptr ? "none passed" : to_string(best->config),
          time(best),
          time(stock()),
          time(default_rule()),
          floors_us_.empty() ? std::nullopt : std::optional{median(floors_us_)}};
}

}  // namespace ft
