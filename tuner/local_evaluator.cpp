#include "tuner/local_evaluator.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <filesystem>
#include <fstream>

#include "core/text.hpp"
#include "device/cpu/threads.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

// The total time that this process's threads have spent waiting for a core. It is 0 where Linux keeps no
// count, and for a GPU, whose times do not depend on it.
double seconds_waited(const Device& device) {
  if (device.info().identity.kind != DeviceKind::cpu) return 0;
  double seconds = 0;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::int64_t ran = 0;
    std::int64_t waited = 0;
    std::ifstream{thread.path() / "schedstat"} >> ran >> waited;
    seconds += 1e-9 * static_cast<double>(waited);
  }
  return seconds;
}

// Tells whether anything has disturbed a timing since it was constructed.
class DisturbanceMonitor {
 public:
  explicit DisturbanceMonitor(Device& device) : device_{device}, waited_{seconds_waited(device)} {}

  // A kernel that runs `sustained` is meant to meet the power limit.
  [[nodiscard]] Conditions conditions(bool sustained) const {
    const double seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
    // Some waiting is normal: each thread waits a little on being woken, and more threads than cores wait for
    // each other.
    const int threads = device_.info().processors;
    const double usual = 0.1 + 0.005 * threads + std::max(threads - available_threads(), 0);
    Conditions seen = device_.conditions();
    if (sustained && seen.power_capped) seen.throttled = false;
    return seen.with({.busy = seconds_waited(device_) - waited_ > usual * seconds});
  }

 private:
  Device& device_;
  double waited_;  // seconds
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

// Whether steady work on it may take a GPU to its power limit, and be the slower for the lower clock.
bool draws_much_power(const Problem& problem, const DeviceInfo& device) {
  return device.identity.kind == DeviceKind::cuda && problem.bytes() >= 64 << 20 &&
         problem.multiply_adds() >= 3 * static_cast<double>(problem.bytes());
}

}  // namespace

Outcome outcome_of(const std::function<Outcome()>& work) try {
  return work();
} catch (const OutOfMemory& error) {
  return {.status = Status::no_memory, .reason = error.what()};
} catch (const std::bad_alloc&) {
  return {.status = Status::no_memory, .reason = "the host ran out of memory"};
} catch (const DeviceError& error) {
  return {.status = Status::failed, .reason = error.what()};
}

std::optional<std::string> why_too_big(const References& references, const Problem& problem,
                                       std::int64_t reserve, std::int64_t free_bytes) {
  if (problem.empty()) return {};
  const std::int64_t bytes = Checker::bytes_for(references, problem) + reserve;
  if (bytes <= free_bytes) return {};
  return fmt::format("it needs {} of memory, and the device has {} free",
                     bytes_text(static_cast<double>(bytes)), bytes_text(static_cast<double>(free_bytes)));
}

void require_alive(Device& device) try { device.synchronize(); } catch (const DeviceError& error) {
  throw DeviceError{fmt::format("a kernel's fault has stopped the device: {}", error.what())};
}

void LocalEvaluator::compile_ahead(const std::vector<Trial>& trials) {
  if (device_.info().identity.kind == DeviceKind::cpu) return;
  for (const Trial& trial : trials) {
    ahead_.add(catalog_.lower(trial.config, trial.problem, device_.info()));
    if (trial.stage != Stage::probe) continue;
    for (const Problem& problem : probes_for(trial))
      ahead_.add(catalog_.lower(trial.config, problem, device_.info()), /*urgent=*/true);
  }
}

std::vector<Problem> LocalEvaluator::probes_for(const Trial& trial) const {
  std::vector<Problem> probes = trial.problem.probes();
  std::erase_if(probes, [&](const Problem& p) {
    return catalog_.why_cannot_run(trial.config, p, device_.info()).has_value();
  });
  return probes;
}

Outcome LocalEvaluator::evaluate(const Trial& trial) {
  require_alive(device_);
  prepare(trial.problem, trial.stage);
  return outcome_of([&] { return trial.stage == Stage::probe ? probe(trial) : measure(trial); });
}

void LocalEvaluator::prepare(const Problem& problem, Stage stage) {
  if (!checker_ || checker_->problem() != problem) {
    timer_.reset();
    checker_.emplace(device_, references_, problem, CheckOptions{}, Timer::bytes_for(problem));
  }
  if (timer_ || stage == Stage::probe) return;
  timer_.emplace(device_, *checker_);
  Timer::settle(timer_->replay_of_floor());
}

Outcome LocalEvaluator::measure(const Trial& trial) {
  Outcome outcome;
  if (trial.stage == Stage::floor) {
    time(timer_->replay_of_floor(), trial, outcome);
    return outcome;
  }
  const auto plan = device_.load(catalog_.lower(trial.config, trial.problem, device_.info()));
  outcome.resources = plan->resources();
  if (trial.stage == Stage::sweep) outcome = checker_->check(*plan);
  if (!outcome.faulty()) time(timer_->replay_of(*plan), trial, outcome);
  return outcome;
}

// The clock falls after about 50 ms, and stays down through the short gaps between the trials of the finals.
void LocalEvaluator::sustain(const Replay& replay) {
  using namespace std::chrono_literals;
  const auto start = std::chrono::steady_clock::now();
  const auto end = start + (start - sustained_until_ > 30ms ? 70ms : 10ms);
  while ((sustained_until_ = std::chrono::steady_clock::now()) < end) replay(4);
}

void LocalEvaluator::time(const Replay& replay, const Trial& trial, Outcome& outcome) {
  const bool sustained = trial.stage != Stage::sweep && draws_much_power(trial.problem, device_.info());
  if (sustained && trial.stage == Stage::final) sustain(replay);
  // If the last trial was disturbed in every attempt, this one probably will be too, so it gets fewer.
  const int attempts = disturbed_ ? 2 : 6;
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds{1};
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const DisturbanceMonitor monitor{device_};
    outcome.time_us = Timer::microseconds(replay, trial.cutoff_us);
    outcome.conditions = monitor.conditions(sustained);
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
    Checker checker{device_, references_, *problem};
    Outcome outcome = check(checker, *plan);
    if (outcome.ok()) {
      Outcome with_holes = Checker{device_, references_, *problem, {.holes = true}}.check(*plan);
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
