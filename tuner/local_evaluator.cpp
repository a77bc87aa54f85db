#include "tuner/local_evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>

#include "core/text.hpp"
#include "formats/records.hpp"
#include "tuner/watch.hpp"

namespace ft {

Outcome outcome_of(const std::function<Outcome()>& work) try {
  return work();
} catch (const OutOfMemory& error) {
  return {.status = Status::no_memory, .reason = error.what()};
} catch (const std::bad_alloc&) {
  return {.status = Status::no_memory, .reason = "the host ran out of memory"};
} catch (const DeviceError& error) {
  return {.status = Status::failed, .reason = error.what()};
}

std::optional<std::string> lack_of_room(const Problem& problem, std::int64_t reserve,
                                        std::int64_t free_bytes) {
  if (problem.empty()) return {};
  const std::int64_t bytes = Checker::bytes_for(problem) + reserve;
  if (bytes <= free_bytes) return {};
  return fmt::format("it needs {} of memory, and the device has {} free",
                     bytes_text(static_cast<double>(bytes)), bytes_text(static_cast<double>(free_bytes)));
}

void require_alive(Device& device) try { device.synchronize(); } catch (const DeviceError& error) {
  throw DeviceError{fmt::format("a kernel's fault has stopped the device: {}", error.what())};
}

void LocalEvaluator::expect(const std::vector<Trial>& trials) {
  if (device_.info().identity.kind == DeviceKind::cpu) return;
  for (const Trial& trial : trials) {
    ahead_.add(catalog_.lower(trial.config, trial.problem, device_.info()));
    if (trial.stage != Stage::probe) continue;
    for (const Problem& problem : probes_for(trial))
      ahead_.add(catalog_.lower(trial.config, problem, device_.info()));
  }
}

std::vector<Problem> LocalEvaluator::probes_for(const Trial& trial) const {
  std::vector<Problem> probes = trial.problem.probes();
  std::erase_if(probes, [&](const Problem& p) {
    return catalog_.refusal(trial.config, p, device_.info()).has_value();
  });
  return probes;
}

Outcome LocalEvaluator::evaluate(const Trial& trial) {
  require_alive(device_);
  prepare(trial.problem);
  return outcome_of([&] { return trial.stage == Stage::probe ? probe(trial) : measure(trial); });
}

void LocalEvaluator::prepare(const Problem& problem) {
  if (timer_ && checker_->problem() == problem) return;
  timer_.reset();
  checker_.emplace(device_, problem, CheckOptions{}, Timer::bytes_for(problem));
  timer_.emplace(device_, *checker_);
  Timer::settle(timer_->replay_of_floor());
}

Outcome LocalEvaluator::measure(const Trial& trial) {
  Outcome outcome;
  if (trial.stage == Stage::floor) {
    time(timer_->replay_of_floor(), trial.cutoff_us, outcome);
    return outcome;
  }
  const auto plan = device_.load(catalog_.lower(trial.config, trial.problem, device_.info()));
  outcome.resources = plan->resources();
  if (trial.stage == Stage::sweep) outcome = checker_->check(*plan);
  if (!outcome.faulty()) time(timer_->replay_of(*plan), trial.cutoff_us, outcome);
  return outcome;
}

void LocalEvaluator::time(const Replay& replay, double cutoff_us, Outcome& outcome) {
  // A disturbance that has outlasted one trial's attempts is likely to outlast the next one's.
  const int attempts = disturbed_ ? 2 : 6;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const Watch watch{device_};
    outcome.time_us = Timer::microseconds(replay, cutoff_us);
    outcome.conditions = watch.conditions();
    if (!outcome.conditions.disturbed() || std::chrono::steady_clock::now() > deadline) break;
  }
  disturbed_ = outcome.conditions.disturbed();
}

Outcome LocalEvaluator::probe(const Trial& trial) {
  const DeviceInfo& info = device_.info();
  const std::vector<Problem> probes = probes_for(trial);
  for (const Problem& problem : probes)
    ahead_.add(catalog_.lower(trial.config, problem, info), /*urgent=*/true);

  const bool deterministic =
      catalog_.find(trial.config.family, trial.problem, info.identity.kind)->deterministic;
  const auto load = [&](const Problem& problem) {
    return device_.load(catalog_.lower(trial.config, problem, info));
  };
  const auto check = [&](Checker& checker, const Plan& plan) {
    return deterministic ? checker.check_twice(plan) : checker.check(plan);
  };
  Outcome all = check(*checker_, *load(trial.problem));
  for (auto problem = probes.begin(); all.ok() && problem != probes.end(); ++problem) {
    const auto plan = load(*problem);
    Checker checker{device_, *problem};
    Outcome outcome = check(checker, *plan);
    if (outcome.ok()) {
      Outcome with_holes = Checker{device_, *problem, {.holes = true}}.check(*plan);
      if (!with_holes.ok()) outcome = std::move(with_holes);
    }
    if (!outcome.ok()) {
      outcome.reason = fmt::format("on the probe {}: {}", problem_key(*problem), outcome.reason);
      return outcome;
    }
    all.error = std::max(all.error, outcome.error);
  }
  return all;
}

}  // namespace ft
