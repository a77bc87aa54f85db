// firtune tune

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/console.hpp"
#include "cli/settings.hpp"
#include "cli/setup.hpp"
#include "core/files.hpp"
#include "reports/columns.hpp"
#include "reports/summary.hpp"
#include "tuner/local_evaluator.hpp"
#include "tuner/tune.hpp"

namespace ft {
namespace {

// Each family's fastest candidate that passed; failing that, its fastest; failing that, its first.
std::vector<const Measured*> best_of_families(const SearchResult& result) {
  const Measured* winner = result.winner ? &result.measured[*result.winner] : nullptr;
  const auto rank = [&](const Measured* m) {
    return std::tuple{m != winner, !m->outcome.ok(), m->outcome.time_us.value_or(HUGE_VAL)};
  };
  std::map<std::string, const Measured*> by_family;
  for (const Measured& measured : result.measured) {
    const Measured*& best = by_family[measured.candidate.config.family];
    if (best == nullptr || rank(&measured) < rank(best)) best = &measured;
  }
  std::vector<const Measured*> best;
  best.reserve(by_family.size());
  for (const auto& family : by_family) best.push_back(family.second);
  std::sort(best.begin(), best.end(),
            [&](const Measured* a, const Measured* b) { return rank(a) < rank(b); });
  return best;
}

std::string report(const TunedWorkload& done) {
  const std::string& name = done.workload.name;
  const SearchResult& result = done.result;
  if (!done.skipped.empty()) return fmt::format("{}: skipped: {}\n", name, done.skipped);
  if (result.measured.empty()) return fmt::format("{}: empty, so there is nothing to tune\n", name);

  std::vector<Row> rows;
  for (const Measured* measured : best_of_families(result)) {
    const Outcome& outcome = measured->outcome;
    std::string note{outcome.ok() ? "" : name_of(outcome.status)};
    if (!measured->candidate.may_win) note += note.empty() ? "not deterministic" : ", not deterministic";
    if (done.entry && rows.empty()) note = "winner";
    rows.push_back({"", time_text(outcome.time_us) + " us",
                    outcome.error ? fmt::format("error {:.3g}", *outcome.error) : "",
                    to_string(measured->candidate.config), note});
  }
  const auto faulty = [](const Measured& m) {
    return !m.outcome.ok() && m.outcome.status != Status::inexact;
  };
  const auto rejected = std::count_if(result.measured.begin(), result.measured.end(),
                                      [](const Measured& m) { return !m.outcome.ok(); });
  std::string text = fmt::format("{}: {} candidates, {} rejected\n", name, result.measured.size(), rejected) +
                     columns(rows, "lrlll");
  if (const auto first = std::find_if(result.measured.begin(), result.measured.end(), faulty);
      first != result.measured.end()) {
    text += fmt::format("  rejected {}: {}\n", to_string(first->candidate.config), first->outcome.reason);
  }
  if (result.conditions.throttled) text += "  The GPU was throttled during the finals.\n";
  if (result.conditions.other_processes > 0) text += "  Another process was on the GPU during the finals.\n";
  return done.entry ? text : text + "  No candidate passed, so there is no entry.\n";
}

}  // namespace

Exit run_tune(const CommonArguments& common, const TuneArguments& arguments) {
  const std::vector<Workload> workloads = load_workloads(common);
  check_writable(arguments.output, "--output");
  if (arguments.budget && !(*arguments.budget > 0)) {
    throw InputError{{.field = "--budget",
                      .value = fmt::format("{}", *arguments.budget),
                      .expected = "seconds above 0",
                      .remedy = "Leave it out to sweep everything."}};
  }
  const Catalog catalog = make_catalog(common);
  const auto device = open_chosen_device(common, catalog);
  const TuneOptions options{
      .table = arguments.output,
      .filter = parse_filter(arguments.family, arguments.set, workloads, catalog, device->info()),
      .budget_seconds = arguments.budget,
      .allow_nondeterministic = common.allow_nondeterministic};

  std::vector<TableEntry> entries;
  int skipped = 0;
  int failed = 0;
  Progress progress;
  const auto finished = [&](const TunedWorkload& done) {
    print(report(done));
    if (done.entry) entries.push_back(*done.entry);
    if (!done.skipped.empty()) ++skipped;
    if (!done.entry && !done.result.measured.empty()) ++failed;
  };
  LocalEvaluator evaluator{catalog, *device};
  tune(workloads, catalog, device->info(), evaluator, options,
       {[&](const Workload& workload, double fraction) { progress.show(workload.name, fraction); }, finished,
        tell});

  if (!entries.empty()) print("\n" + tuning_summary(entries));
  print(fmt::format("\nWrote {} {} for {} to {}.\n", entries.size(),
                    entries.size() == 1 ? "entry" : "entries", describe(device->info().identity),
                    arguments.output));
  if (skipped > 0) tell(fmt::format("skipped {} workload(s) too big for this device.", skipped));
  if (failed > 0) tell(fmt::format("no candidate passed for {} workload(s).", failed));
  return failed > 0 ? kCheckFailed : skipped > 0 ? kNoVerdict : kFine;
}

}  // namespace ft
