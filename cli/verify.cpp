// firtune verify

#include "tuner/verify.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>

#include "cli/console.hpp"
#include "cli/settings.hpp"
#include "cli/setup.hpp"
#include "tuner/compile_ahead.hpp"
#include "tuner/local_evaluator.hpp"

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

void verify_workload(const Workload& workload, const std::vector<Config>& configs, const Catalog& catalog,
                     Device& device, Tally& tally) try {
  Verifier verifier{device, workload};
  const DeviceKind kind = device.info().identity.kind;
  bool failed = false;
  std::string no_memory;
  std::size_t passed = 0;
  double worst = 0;
  for (const Config& config : configs) {
    const bool is_stock = catalog.find(config.family, workload.problem, kind)->stock;
    const Outcome outcome = verifier.verify(catalog.lower(config, workload.problem, device.info()), is_stock);
    const bool excused = catalog.excuses(outcome.status, config, workload.problem, kind);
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
  print(fmt::format("ok       {}  {}  error {:.3g}\n", workload.name,
                    configs.size() == 1 ? to_string(configs.front()) : fmt::format("{} candidates", passed),
                    worst));
} catch (const OutOfMemory& error) {
  tally.skip(workload, error.what());
}

}  // namespace

Exit run_verify(const CommonArguments& common, const VerifyArguments& arguments) {
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  const Selector selector{catalog, load_table(table_path(common)), device_options(common, catalog)};
  const auto device = open_chosen_device(common, catalog);
  const DeviceInfo& info = device->info();
  std::vector<Resolved> named;
  if (!arguments.config.empty()) named = resolve_config(arguments.config, workloads, catalog, info);

  const auto too_big = [&, free_bytes = device->free_bytes()](std::size_t index) {
    return lack_of_room(workloads[index].problem, 0, free_bytes);
  };
  const auto configs_for = [&](std::size_t index) -> std::vector<Config> {
    const Problem& problem = workloads[index].problem;
    if (too_big(index)) return {};
    if (!named.empty())
      return named[index].config ? std::vector{*named[index].config} : std::vector<Config>{};
    const Config chosen = selector.lookup().choose(problem, info, common.allow_nondeterministic).config;
    std::vector<Config> configs;
    if (arguments.all_candidates && !problem.empty()) configs = catalog.candidates(problem, info);
    if (std::find(configs.begin(), configs.end(), chosen) == configs.end()) configs.push_back(chosen);
    return configs;
  };

  constexpr std::size_t kLookahead = 16;
  CompileAhead ahead{*device};
  std::deque<std::vector<Config>> upcoming;
  Progress progress;
  Tally tally;
  for (std::size_t index = 0; index < workloads.size(); ++index, upcoming.pop_front()) {
    for (std::size_t next = index + upcoming.size(); next < std::min(index + kLookahead, workloads.size());
         ++next) {
      for (const Config& config : upcoming.emplace_back(configs_for(next))) {
        ahead.add(catalog.lower(config, workloads[next].problem, info));
      }
    }
    const Workload& workload = workloads[index];
    progress.show(workload.name, static_cast<double>(index) / static_cast<double>(workloads.size()));
    if (const auto why = too_big(index)) {
      tally.skip(workload, *why);
    } else if (upcoming.front().empty()) {
      tally.skip(workload, fmt::format("{} does not apply: {}", arguments.config, named[index].refusal));
    } else {
      verify_workload(workload, upcoming.front(), catalog, *device, tally);
    }
  }
  print(fmt::format("{} passed, {} failed, {} skipped on {}\n", tally.passed, tally.failed, tally.skipped,
                    describe(info.identity)));
  return tally.failed > 0 ? kCheckFailed : tally.skipped > 0 ? kNoVerdict : kFine;
}

}  // namespace ft
