#include "tuner/journal_evaluator.hpp"

#include <fmt/format.h>

#include <unordered_set>
#include <utility>

#include "core/text.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

std::string key_of(const Trial& trial, const std::string& fingerprint) {
  return digest(fmt::format("{} {} {} {} {}", name_of(trial.stage), trial.round, problem_key(trial.problem),
                            to_string(trial.config), fingerprint));
}

// A failed timing of the floor is never reused: it ended its run, and would end the next one too.
bool is_reusable(const JournalRecord& record) {
  if (record.outcome.conditions.disturbed()) return false;
  if (!record.outcome.ok()) return record.trial.stage != Stage::floor;
  return record.trial.stage == Stage::probe || record.outcome.time_us > 0;
}

}  // namespace

JournalEvaluator::JournalEvaluator(Evaluator& inner, const Catalog& catalog, const DeviceInfo& device,
                                   const std::filesystem::path& path, const Warn& warn)
    : inner_{inner},
      catalog_{catalog},
      device_{device},
      threads_{device.identity.kind == DeviceKind::cpu ? device.processors : 0},
      writer_{path} {
  std::unordered_set<std::string> hung;
  const auto take = [&](const JournalRecord& record) {
    const Outcome& outcome = record.outcome;
    if (record.device != device_.identity || (record.threads != threads_ && !outcome.faulty())) return;
    const std::string key = key_of(record.trial, record.fingerprint);
    // A hang is retried once. After that it is reused, since each costs a whole timeout.
    const bool first_hang = outcome.status == Status::hung && hung.insert(key).second;
    if (is_reusable(record) && inner.would_repeat(outcome) && !first_hang) {
      known_[key] = {outcome, true};
    } else if (outcome.faulty()) {
      known_.erase(key);
    }
  };
  read_journal(path, catalog.operators(), take, warn);
}

std::string JournalEvaluator::fingerprint(const Trial& trial) const {
  if (trial.stage == Stage::floor) return {};
  return catalog_.fingerprint(trial.config, trial.problem, device_);
}

void JournalEvaluator::compile_ahead(const std::vector<Trial>& trials) {
  std::vector<Trial> unknown = trials;
  std::erase_if(unknown,
                [&](const Trial& trial) { return known_.contains(key_of(trial, fingerprint(trial))); });
  inner_.compile_ahead(unknown);
}

Outcome JournalEvaluator::evaluate(const Trial& trial) {
  JournalRecord record{.device = device_.identity,
                       .workload = workload_,
                       .trial = trial,
                       .fingerprint = fingerprint(trial),
                       .threads = threads_};
  const std::string key = key_of(trial, record.fingerprint);
  if (const auto known = known_.find(key); known != known_.end()) {
    if (std::exchange(known->second.is_old, false)) ++reused_;
    return known->second.outcome;
  }
  record.outcome = inner_.evaluate(trial);
  // Round as the journal does, so that a resumed search sees the same times.
  if (auto& time = record.outcome.time_us) time = rounded(*time, kTimeDigits);
  writer_.append(record);
  if (!record.outcome.conditions.disturbed()) known_[key] = {record.outcome};
  return record.outcome;
}

}  // namespace ft
