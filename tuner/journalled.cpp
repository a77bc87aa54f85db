#include "tuner/journalled.hpp"

#include <fmt/core.h>

#include "core/text.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

std::string key_of(const Trial& trial, const std::string& fingerprint) {
  return digest(fmt::format("{} {} {} {}", name_of(trial.stage), problem_key(trial.problem),
                            to_string(trial.config), fingerprint));
}

bool is_reusable(const JournalRecord& record) {
  const Stage stage = record.trial.stage;
  const Outcome& outcome = record.outcome;
  if (outcome.status == Status::no_memory) return false;
  return stage == Stage::probe || (stage == Stage::sweep && (!outcome.ok() || outcome.time_us > 0));
}

}  // namespace

Journalled::Journalled(Evaluator& inner, const Catalog& catalog, DeviceIdentity device,
                       const std::filesystem::path& path, const Warn& warn)
    : inner_{inner}, catalog_{catalog}, device_{std::move(device)}, writer_{path} {
  const auto take = [&](const JournalRecord& record) {
    if (record.device == device_ && is_reusable(record))
      known_[key_of(record.trial, record.fingerprint)] = record.outcome;
  };
  read_journal(path, take, warn);
}

std::string Journalled::fingerprint(const Trial& trial) const {
  if (trial.stage == Stage::floor) return {};
  return catalog_.fingerprint(*catalog_.find(trial.config.family, trial.problem, device_.kind));
}

void Journalled::expect(const std::vector<Trial>& trials) {
  std::vector<Trial> unknown = trials;
  std::erase_if(unknown,
                [&](const Trial& trial) { return known_.contains(key_of(trial, fingerprint(trial))); });
  inner_.expect(unknown);
}

Outcome Journalled::evaluate(const Trial& trial) {
  JournalRecord record{
      .device = device_, .workload = workload_, .trial = trial, .fingerprint = fingerprint(trial)};
  if (const auto known = known_.find(key_of(trial, record.fingerprint)); known != known_.end()) {
    ++reused_;
    return known->second;
  }
  record.outcome = inner_.evaluate(trial);
  writer_.append(record);
  return record.outcome;
}

}  // namespace ft
