// The tune command and its worker.

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "cli/arguments.hpp"
#include "cli/output.hpp"
#include "core/files.hpp"
#include "device/cuda/cuda_device.hpp"
#include "formats/table.hpp"
#include "reports/summary.hpp"
#include "reports/text.hpp"
#include "tuner/shards.hpp"
#include "tuner/tune.hpp"
#include "tuner/worker.hpp"

namespace ft {
namespace {

// One candidate per family: the winner, or the fastest that passed, or the fastest, or the first.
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
  if (done.out_of_time) return fmt::format("{}: not tuned: the budget ran out\n", name);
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
  const auto faulty = [](const Measured& m) { return m.outcome.faulty(); };
  const auto rejected = std::count_if(result.measured.begin(), result.measured.end(),
                                      [](const Measured& m) { return !m.outcome.ok(); });
  std::string text = fmt::format("{}: {} candidates, {} rejected{}\n", name, result.measured.size(), rejected,
                                 result.cut_short ? ", cut short by the budget" : "") +
                     columns(rows, "lrlll");
  if (const auto first = std::find_if(result.measured.begin(), result.measured.end(), faulty);
      first != result.measured.end()) {
    text += fmt::format("  rejected {}: {}\n", to_string(first->candidate.config), first->outcome.reason);
  }
  if (result.conditions.throttled) text += "  Times were left out because the GPU was throttled.\n";
  if (result.conditions.other_processes > 0)
    text += "  Times were left out because another process was on the GPU.\n";
  if (result.conditions.busy) text += "  Times were left out because the CPU was busy.\n";
  if (done.old_entry == OldEntry::kept) text += "  The table's entry was not clearly beaten, and stays.\n";
  if (done.old_entry == OldEntry::not_loaded)
    text += "  The table's entry stays. It was not timed, since " + why_missing(done.entry->config) + ".\n";
  if (done.old_entry == OldEntry::failed) text += "  The table's entry failed, and will not run again.\n";
  return done.entry ? text : text + "  No candidate passed.\n";
}

void check_seconds(const char* flag, std::optional<double> seconds, const char* remedy) {
  if (!seconds || *seconds > 0) return;
  throw InputError{
      {.field = flag, .value = fmt::format("{}", *seconds), .expected = "seconds above 0", .remedy = remedy}};
}

SearchOptions search_options(const TuneArguments& arguments) {
  const std::map<std::string, Strategy> strategies{
      {"default", Strategy::local}, {"exhaustive", Strategy::exhaustive}, {"random", Strategy::random}};
  const auto named = strategies.find(arguments.search);
  if (named == strategies.end() || (arguments.seed && named->second != Strategy::random)) {
    throw InputError{
        {.field = "--search",
         .value = fmt::format("\"{}\"", arguments.search),
         .expected = arguments.seed ? "random, beside --seed" : "default, exhaustive or random",
         .remedy = arguments.seed ? "The others use no seed." : "Leave it out for the default."}};
  }
  return {.strategy = named->second, .seed = arguments.seed.value_or(0)};
}

}  // namespace

Exit run_tune(const CommonArguments& common, const TuneArguments& arguments) {
  using Clock = std::chrono::steady_clock;
  const RunClock clock = [start = Clock::now()] {
    return std::chrono::duration<double>{Clock::now() - start}.count();
  };
  const std::vector<Workload> all = load_workloads(common);
  const std::vector<Workload> workloads = take_shard(all, parse_shard(arguments.shard));
  check_writable(arguments.output, "--output");
  check_seconds("--budget", arguments.budget, "Leave it out for no limit.");
  check_seconds("--timeout", arguments.timeout, "Leave it out for the default.");
  const SearchOptions search = search_options(arguments);
  const Catalog catalog = make_catalog(common);

  constexpr double kGrace = 1.05;  // a turn that is nearly done may finish
  WorkerEvaluator evaluator{
      common.registry.references,
      {.arguments = worker_arguments(common), .timeout_seconds = arguments.timeout, .overdue = [&] {
         return clock() > kGrace * arguments.budget.value_or(HUGE_VAL);
       }}};
  const DeviceInfo& device = evaluator.device();
  if (!common.families.empty() && device.identity.kind == DeviceKind::cpu)
    print_message("a family file needs a GPU, so on the CPU only the built-in families are swept.");
  const TuneOptions options{.table = arguments.output,
                            .filter = parse_filter(arguments.family, arguments.set, all, catalog, device),
                            .search = search,
                            .budget_seconds = arguments.budget,
                            .clock = clock,
                            .allow_nondeterministic = common.allow_nondeterministic,
                            .thin = arguments.thin};

  int skipped = 0;
  int late = 0;
  int failed = 0;
  int disturbed = 0;
  bool unwatched = false;
  Progress progress;
  const auto finished = [&](const TunedWorkload& done) {
    print(report(done));
    if (!done.skipped.empty()) ++skipped;
    if (done.out_of_time) ++late;
    if (done.result.conditions.disturbed()) ++disturbed;
    unwatched = unwatched || done.result.conditions.unknown;
    if (!done.entry && !done.result.measured.empty()) ++failed;
  };
  const std::vector<TableEntry> entries =
      tune(workloads, catalog, device, evaluator, options,
           {[&](const Workload& workload, double fraction) { progress.show(workload.name, fraction); },
            finished, print_message});

  if (!entries.empty()) print("\n" + tuning_summary(entries, workloads));
  print(fmt::format("\nWrote {} {} for {} to {}.\n", entries.size(),
                    entries.size() == 1 ? "entry" : "entries", describe(device.identity), arguments.output));
  if (skipped > 0) print_message(fmt::format("skipped {} workload(s) too big for this device.", skipped));
  if (late > 0)
    print_message(fmt::format("the budget ran out before {} workload(s); the same command goes on.", late));
  if (disturbed > 0) {
    print_message(
        fmt::format("some times of {} workload(s) were disturbed, and won nothing; "
                    "the same command measures them again on a quiet machine.",
                    disturbed));
  }
  if (unwatched) print_message("could not tell whether another process was on the GPU.");
  if (failed > 0) print_message(fmt::format("no candidate passed for {} workload(s).", failed));
  return failed > 0 ? kCheckFailed : skipped > 0 || (late > 0 && entries.empty()) ? kNoVerdict : kSuccess;
}

Exit run_worker(const CommonArguments& common) {
  const Catalog catalog = make_catalog(common);
  serve_tuner(catalog, common.registry.references, [&] {
    std::unique_ptr<Device> device = open_chosen_device(common, catalog);
    require_compiler(*device);  // or the journal would record a missing compiler as the candidates' failures
    return device;
  });
  return kSuccess;
}

}  // namespace ft
