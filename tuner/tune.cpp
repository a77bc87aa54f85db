#include "tuner/tune.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <deque>

#include "formats/table_file.hpp"
#include "tuner/journalled.hpp"

namespace ft {
namespace {

std::vector<Candidate> candidates_for(const Problem& problem, const Catalog& catalog,
                                      const DeviceInfo& device, const TuneOptions& options) {
  if (problem.empty()) return {};
  const std::optional<Config> stock = catalog.stock_config(problem, device);
  std::vector<Candidate> candidates;
  for (const Config& config : catalog.candidates(problem, device, options.filter)) {
    const bool deterministic = catalog.find(config.family, problem, device.identity.kind)->deterministic;
    candidates.push_back({.config = config,
                          .is_default = candidates.empty(),
                          .is_stock = config == stock,
                          .may_win = deterministic || options.allow_nondeterministic});
  }
  return candidates;
}

std::optional<TableEntry> entry_for(const Workload& workload, const SearchResult& result,
                                    const Catalog& catalog, DeviceKind kind) {
  if (!result.winner) return {};
  const auto& [winner, outcome] = result.measured[*result.winner];
  TableEntry entry{
      .name = workload.name,
      .problem = workload.problem,
      .config = winner.config,
      .fingerprint = catalog.fingerprint(*catalog.find(winner.config.family, workload.problem, kind)),
      .time_us = *outcome.time_us,
      .floor_us = result.floor_us,
      .error = outcome.error.value_or(0)};
  for (const Measured& measured : result.measured) {
    if (measured.candidate.is_default) entry.default_us = measured.outcome.time_us;
    if (measured.candidate.is_stock) entry.stock_us = measured.outcome.time_us;
  }
  return entry;
}

// Gives each workload an equal share of the time that is left.
class Budget {
 public:
  Budget(std::optional<double> seconds, std::size_t workloads) : total_{seconds}, left_{workloads} {}

  void start_workload() {
    const double now = elapsed();
    if (sweep_ended_ > 0) closing_ = now - sweep_ended_;
    const double share = (total_.value_or(0) - now) / static_cast<double>(left_--);
    deadline_ = now + share - closing_.value_or(share / 3);
  }

  bool sweep_may_go_on() {
    sweep_ended_ = elapsed();
    return !total_ || sweep_ended_ < deadline_;
  }

 private:
  [[nodiscard]] double elapsed() const {
    return std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  }

  const std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::optional<double> total_;
  std::size_t left_;
  double deadline_ = 0;
  double sweep_ended_ = 0;
  std::optional<double> closing_;  // what the previous workload's finals and probes took
};

}  // namespace

void tune(const std::vector<Workload>& workloads, const Catalog& catalog, const DeviceInfo& device,
          Evaluator& evaluator, const TuneOptions& options, const TuneEvents& events) {
  read_table_if_any(options.table);  // refuses now what could not be kept later
  Budget budget{options.budget_seconds, workloads.size()};
  Journalled journalled{evaluator, catalog, device.identity, journal_path(options.table), events.warn};

  // Without a budget every candidate will be needed, so the compilers may run a few workloads ahead.
  const std::size_t lookahead = options.budget_seconds ? 0 : 3;
  std::deque<std::vector<Candidate>> upcoming;
  DeviceTable tuned{device.identity, {}};
  for (std::size_t index = 0; index < workloads.size(); ++index) {
    while (upcoming.size() <= lookahead && index + upcoming.size() < workloads.size()) {
      const Problem& problem = workloads[index + upcoming.size()].problem;
      std::vector<Trial> trials;
      for (const Candidate& candidate :
           upcoming.emplace_back(candidates_for(problem, catalog, device, options))) {
        trials.push_back({problem, candidate.config});
      }
      journalled.expect(trials);
    }
    const Workload& workload = workloads[index];
    const std::vector<Candidate> candidates = std::move(upcoming.front());
    upcoming.pop_front();

    journalled.set_workload(workload.name);
    budget.start_workload();
    TunedWorkload done{workload};
    try {
      done.result = search(workload.problem, candidates, journalled, [&](std::size_t count) {
        const double fraction = static_cast<double>(count) / static_cast<double>(candidates.size());
        events.progress(workload,
                        (static_cast<double>(index) + fraction) / static_cast<double>(workloads.size()));
        return budget.sweep_may_go_on();
      });
      done.entry = entry_for(workload, done.result, catalog, device.identity.kind);
    } catch (const OutOfMemory& error) {
      done.skipped = error.what();
    }
    if (done.entry) tuned.entries.push_back(*done.entry);
    events.finished(done);
  }
  if (journalled.reused() > 0) {
    events.warn(fmt::format("took {} results from {}; delete it to measure them anew.", journalled.reused(),
                            journal_path(options.table).string()));
  }
  update_table(options.table, [&](Table& table) { table.merge(tuned); });
}

}  // namespace ft
