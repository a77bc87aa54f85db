// firtune verify --refresh

#include <fmt/format.h>

#include <algorithm>
#include <chrono>
#include <unordered_map>
#include <unordered_set>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/journal.hpp"
#include "formats/records.hpp"
#include "formats/table_file.hpp"
#include "tuner/worker_evaluator.hpp"

namespace ft {
namespace {

// Keeps the entries of WORKLOADS; without any, those whose names --only matches.
void keep_wanted(std::vector<TableEntry>& entries, const CommonArguments& common) {
  if (!common.workloads.empty()) {
    std::unordered_set<std::string> problems;
    for (const Workload& workload : load_workloads(common)) problems.insert(problem_key(workload.problem));
    std::erase_if(entries,
                  [&](const TableEntry& entry) { return !problems.contains(problem_key(entry.problem)); });
  } else if (!common.only.empty()) {
    std::erase_if(entries, [&](const TableEntry& entry) {
      return std::none_of(common.only.begin(), common.only.end(),
                          [&](const std::string& glob) { return glob_matches(glob, entry.name); });
    });
  }
}

Outcome recheck(const TableEntry& entry, Evaluator& evaluator) try {
  return entry.problem.empty() ? Outcome{} : evaluator.evaluate({entry.problem, entry.config, Stage::probe});
} catch (const OutOfMemory& error) {
  return {.status = Status::no_memory, .reason = error.what()};
}

// Collects what the checks find, for the table. An entry that a tuner has replaced meanwhile is left alone.
class Verdicts {
 public:
  Verdicts(std::string path, const DeviceInfo& device) : path_{std::move(path)}, device_{device} {}

  void pass(const TableEntry& checked) { pending_[problem_key(checked.problem)] = {checked, true}; }

  // The journal hears of it too, or its old word that this passed would let `tune` bring it back.
  void fail(const TableEntry& checked, const Outcome& outcome) {
    pending_[problem_key(checked.problem)] = {checked, false};
    any_failed_ = true;
    if (!std::filesystem::exists(journal_path(path_))) return;
    failures_.push_back({device_.identity,
                         checked.name,
                         {checked.problem, checked.config, Stage::probe},
                         checked.fingerprint,
                         outcome});
  }

  // A failure must outlast an interruption, but many must not each cost a rewrite.
  void write_if_due() {
    if (any_failed_ && Clock::now() - written_ > std::chrono::seconds{2}) write();
  }

  void write() {
    if (!pending_.empty()) update_table(path_, [&](Table& table) { apply(table); });
    for (const JournalRecord& record : failures_) JournalWriter{journal_path(path_)}.append(record);
    pending_.clear();
    failures_.clear();
    any_failed_ = false;
    written_ = Clock::now();
  }

 private:
  using Clock = std::chrono::steady_clock;

  void apply(Table& table) const {
    DeviceTable restamped{device_.identity, {}};
    for (DeviceTable& section : table.devices) {
      if (!section.device.same_model(device_.identity)) continue;
      for (TableEntry& entry : section.entries) {
        const auto verdict = pending_.find(problem_key(entry.problem));
        if (verdict == pending_.end()) continue;
        const auto& [checked, passed] = verdict->second;
        if (checked.config != entry.config) continue;
        if (!passed) {
          mark_failed(entry);
          continue;
        }
        entry.fingerprint = checked.fingerprint;
        entry.error = checked.error;
        restamped.entries.push_back(entry);
      }
    }
    table.merge(restamped);
  }

  std::string path_;
  const DeviceInfo& device_;
  std::unordered_map<std::string, std::pair<TableEntry, bool>> pending_;  // by problem, and whether it passed
  std::vector<JournalRecord> failures_;
  bool any_failed_ = false;
  Clock::time_point written_;
};

}  // namespace

Exit run_refresh(const CommonArguments& common) {
  const std::string path = table_path(common);
  check_writable(path, "--table");
  const Table table = load_table(path);
  const Catalog catalog = make_catalog(common);
  WorkerEvaluator evaluator{{worker_arguments(common)}};
  const DeviceInfo& device = evaluator.device();
  std::vector<TableEntry> entries = table.entries_for(device.identity);
  keep_wanted(entries, common);

  for (const TableEntry& entry : entries) {
    if (!entry.problem.empty() && !catalog.refusal(entry.config, entry.problem, device))
      evaluator.expect({{entry.problem, entry.config, Stage::probe}});
  }

  Verdicts verdicts{path, device};
  int passed = 0;
  int failed = 0;
  int skipped = 0;
  Progress progress;
  for (TableEntry& entry : entries) {
    progress.show(entry.name,
                  static_cast<double>(&entry - entries.data()) / static_cast<double>(entries.size()));
    const std::string what = fmt::format("{}  {}", entry.name, to_string(entry.config));
    if (const auto why = catalog.refusal(entry.config, entry.problem, device)) {
      print(
          fmt::format("retired  {}: {}\n", what, failed_config(entry) ? "it failed an earlier check" : *why));
      ++skipped;
      continue;
    }
    const Outcome outcome = recheck(entry, evaluator);
    entry.fingerprint =
        catalog.fingerprint(*catalog.find(entry.config.family, entry.problem, device.identity.kind));
    entry.error = outcome.error.value_or(0);
    if (outcome.ok()) {
      print(fmt::format("ok       {}  error {:.3g}\n", what, entry.error));
      verdicts.pass(entry);
      ++passed;
    } else if (outcome.status == Status::no_memory) {
      print(fmt::format("skipped  {}: {}\n", what, outcome.reason));
      ++skipped;
    } else {
      print(fmt::format("FAILED   {}: {}\n", what, outcome.reason));
      verdicts.fail(entry, outcome);
      ++failed;
    }
    verdicts.write_if_due();
  }
  verdicts.write();
  print(fmt::format("{} restamped, {} failed, {} skipped on {}\n", passed, failed, skipped,
                    describe(device.identity)));
  if (entries.empty()) tell(fmt::format("{} has no such entries for this device.", path));
  if (failed > 0) tell("the entries that failed are marked, and will not run again.");
  if (failed + skipped > 0) tell("tune again the workloads whose entries were not restamped.");
  return failed > 0 ? kCheckFailed : skipped > 0 || entries.empty() ? kNoVerdict : kFine;
}

}  // namespace ft
