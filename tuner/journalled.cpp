#include "tuner/journalled.hpp"

#include <fmt/format.h>

#include <utility>

#include "core/text.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

std::string key_of(const Trial& trial, const std::string& fingerprint) {
  return digest(fmt::format("{} {} {} {} {}", name_of(trial.stage), trial.heat, problem_key(trial.problem),
                            to_string(trial.config), fingerprint));
}

// A floor that failed ended its run, and must not end the next one.
bool is_reusable(const JournalRecord& record) {
  if (!record.outcome.ok()) return record.trial.stage != Stage::floor;
  return record.trial.stage == Stage::probe || record.outcome.time_us > 0;
}

}  // namespace

Journalled::Journalled(Evaluator& inner, const Catalog& catalog, DeviceIdentity device,
                       const std::filesystem::path& path, const Warn& warn)
    : inner_{inner}, catalog_{catalog}, device_{std::move(device)}, writer_{path} {
  const auto take = [&](const JournalRecord& record) {
    if (record.device == device_ && is_reusable(record) && inner.would_repeat(record.outcome)) {
      known_[key_of(record.trial, record.fingerprint)] = {record.outcome, true};
    }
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
  const std::string key = key_of(trial, record.fingerprint);
  if (const auto known = known_.find(key); known != known_.end()) {
    if (std::exchange(known->second.is_old, false)) ++reused_;
    return known->second.outcome;
  }
  record.outcome = inner_.evaluate(trial);
  // The search must see the time that a resumed one will.
  if (auto& time = record.outcome.time_us) time = rounded(*time, kTimeDigits);
  writer_.append(record);
  known_[key] = {record.outcome};
  return record.outcome;
}

}  // namespace ft
