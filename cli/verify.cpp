// The commands that check kernels: verify, and verify --refresh.

#include <fmt/format.h>

#include <algorithm>
#include <unordered_set>

#include "cli/arguments.hpp"
#include "cli/output.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/records.hpp"
#include "formats/table.hpp"
#include "tuner/refresh.hpp"
#include "tuner/verify.hpp"
#include "tuner/worker.hpp"

namespace ft {
namespace {

struct Tally {
  int passed = 0;
  int failed = 0;
  int skipped = 0;

  void skip(const Workload& workload, const std::string& why) {
    print(fmt::format("skipped  {}: {}\n", workload.name, why));
    ++skipped;
  }
};

void print_and_count(const Workload& workload, const std::vector<VerifiedConfig>& configs, Tally& tally) {
  bool failed = false;
  std::string no_memory;
  std::size_t passed = 0;
  double worst = 0;
  for (const auto& [config, outcome, excused] : configs) {
    if (outcome.ok()) {
      ++passed;
      worst = std::max(worst, outcome.error.value_or(0));
    } else if (outcome.status == Status::no_memory) {
      no_memory = fmt::format("{}: {}", to_string(config), outcome.reason);
    } else {
      failed = failed || !excused;
      print(fmt::format("{}  {}  {}: {}\n", excused ? "inexact" : "FAILED ", workload.name, to_string(config),
                        outcome.reason));
    }
  }
  if (!failed && !no_memory.empty()) return tally.skip(workload, no_memory);
  ++(failed ? tally.failed : tally.passed);
  if (failed || passed == 0) return;
  print(fmt::format(
      "ok       {}  {}  error {:.3g}\n", workload.name,
      configs.size() == 1 ? to_string(configs.front().config) : fmt::format("{} candidates", passed), worst));
}

}  // namespace

Exit run_verify(const CommonArguments& common, const VerifyArguments& arguments) {
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  const Selector selector{catalog, load_table(common), device_options(common, catalog)};
  const auto device = open_chosen_device(common, catalog);
  const DeviceInfo& info = device->info();
  std::vector<ResolvedConfig> named;
  if (!arguments.config.empty()) named = resolve_config(arguments.config, workloads, catalog, info);

  const auto configs_for = [&](std::size_t index) -> std::vector<Config> {
    const Problem& problem = workloads[index].problem;
    if (!named.empty())
      return named[index].config ? std::vector{*named[index].config} : std::vector<Config>{};
    const Config chosen = selector.lookup().choose_config(problem, info, common.allow_nondeterministic);
    std::vector<Config> configs;
    if (arguments.all_candidates && !problem.empty()) configs = catalog.candidates(problem, info);
    if (std::find(configs.begin(), configs.end(), chosen) == configs.end()) configs.push_back(chosen);
    return configs;
  };

  Progress progress;
  Tally tally;
  verify(
      workloads, catalog, common.registry.references, *device, configs_for,
      [&](std::size_t index, const VerifiedWorkload& done) {
        const Workload& workload = workloads[index];
        if (done.too_big) {
          tally.skip(workload, *done.too_big);
        } else if (done.configs.empty()) {
          tally.skip(workload, fmt::format("{} does not apply: {}", arguments.config, named[index].refusal));
        } else {
          print_and_count(workload, done.configs, tally);
        }
        progress.show(workload.name, static_cast<double>(index + 1) / static_cast<double>(workloads.size()));
      });
  print(fmt::format("{} passed, {} failed, {} skipped on {}\n", tally.passed, tally.failed, tally.skipped,
                    describe(info.identity)));
  return tally.failed > 0 ? kCheckFailed : tally.skipped > 0 ? kNoVerdict : kSuccess;
}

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

}  // namespace

Exit run_refresh(const CommonArguments& common) {
  const std::string path = table_path(common);
  check_writable(path, "--table");
  const Table table = load_table(common);
  const Catalog catalog = make_catalog(common);
  WorkerEvaluator evaluator{common.registry.references, {worker_arguments(common)}};
  const DeviceInfo& device = evaluator.device();
  std::vector<TableEntry> entries = table.entries_for(device.identity);
  keep_wanted(entries, common);

  int passed = 0;
  int failed = 0;
  int skipped = 0;
  Progress progress;
  refresh(path, entries, catalog, device, evaluator, [&](const RefreshedEntry& done) {
    const auto& [entry, verdict, reason] = done;
    const std::string what = fmt::format("{}  {}", entry.name, to_string(entry.config));
    if (verdict == RefreshVerdict::restamped) {
      print(fmt::format("ok       {}  error {:.3g}\n", what, entry.error));
      ++passed;
    } else if (verdict == RefreshVerdict::failed) {
      print(fmt::format("FAILED   {}: {}\n", what, reason));
      ++failed;
    } else {
      print(fmt::format("{}  {}: {}\n", verdict == RefreshVerdict::retired ? "retired" : "skipped", what,
                        reason));
      ++skipped;
    }
    progress.show(entry.name, (passed + failed + skipped) / static_cast<double>(entries.size()));
  });
  print(fmt::format("{} restamped, {} failed, {} skipped on {}\n", passed, failed, skipped,
                    describe(device.identity)));
  if (entries.empty()) print_message(fmt::format("{} has no such entries for this device.", path));
  if (failed > 0) print_message("the entries that failed are marked, and will not run again.");
  if (failed + skipped > 0) print_message("tune again the workloads whose entries were not restamped.");
  return failed > 0 ? kCheckFailed : skipped > 0 || entries.empty() ? kNoVerdict : kSuccess;
}

}  // namespace ft
