// firtune verify --refresh

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/records.hpp"
#include "formats/table_file.hpp"
#include "tuner/worker_evaluator.hpp"

namespace ft {
namespace {

std::vector<TableEntry> entries_for(const Table& table, const DeviceIdentity& device) {
  std::vector<TableEntry> entries;
  for (const DeviceTable& section : table.devices) {
    if (section.device.same_model(device))
      entries.insert(entries.end(), section.entries.begin(), section.entries.end());
  }
  return entries;
}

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

// An entry that a tuner has replaced meanwhile is left alone.
void restamp(Table& table, const std::unordered_map<std::string, TableEntry>& passed,
             const DeviceIdentity& device) {
  DeviceTable update{device, {}};
  for (TableEntry& entry : entries_for(table, device)) {
    const auto checked = passed.find(problem_key(entry.problem));
    if (checked == passed.end() || checked->second.config != entry.config) continue;
    entry.fingerprint = checked->second.fingerprint;
    entry.error = checked->second.error;
    update.entries.push_back(std::move(entry));
  }
  table.merge(update);
}

}  // namespace

Exit run_refresh(const CommonArguments& common) {
  const std::string path = table_path(common);
  check_writable(path, "--table");
  const Table table = load_table(path);
  const Catalog catalog = make_catalog(common);
  WorkerEvaluator evaluator{{worker_arguments(common)}};
  const DeviceInfo& device = evaluator.device();
  std::vector<TableEntry> entries = entries_for(table, device.identity);
  keep_wanted(entries, common);

  for (const TableEntry& entry : entries) {
    if (!entry.problem.empty() && !catalog.refusal(entry.config, entry.problem, device))
      evaluator.expect({{entry.problem, entry.config, Stage::probe}});
  }

  std::unordered_map<std::string, TableEntry> passed;
  int failed = 0;
  int skipped = 0;
  Progress progress;
  for (TableEntry& entry : entries) {
    progress.show(entry.name,
                  static_cast<double>(&entry - entries.data()) / static_cast<double>(entries.size()));
    const std::string what = fmt::format("{}  {}", entry.name, to_string(entry.config));
    if (const auto why = catalog.refusal(entry.config, entry.problem, device)) {
      print(fmt::format("retired  {}: {}\n", what, *why));
      ++skipped;
    } else if (const Outcome outcome = recheck(entry, evaluator); !outcome.ok()) {
      const bool too_big = outcome.status == Status::no_memory;
      print(fmt::format("{}  {}: {}\n", too_big ? "skipped" : "FAILED ", what, outcome.reason));
      ++(too_big ? skipped : failed);
    } else {
      entry.fingerprint =
          catalog.fingerprint(*catalog.find(entry.config.family, entry.problem, device.identity.kind));
      entry.error = outcome.error.value_or(0);
      print(fmt::format("ok       {}  error {:.3g}\n", what, entry.error));
      passed[problem_key(entry.problem)] = entry;
    }
  }
  if (!passed.empty()) update_table(path, [&](Table& latest) { restamp(latest, passed, device.identity); });
  print(fmt::format("{} restamped, {} failed, {} skipped on {}\n", passed.size(), failed, skipped,
                    describe(device.identity)));
  if (entries.empty()) tell(fmt::format("{} has no such entries for this device.", path));
  if (failed + skipped > 0) tell("the other entries are unchanged: tune those workloads again.");
  return failed > 0 ? kCheckFailed : skipped > 0 || entries.empty() ? kNoVerdict : kFine;
}

}  // namespace ft
