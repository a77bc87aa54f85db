#include "tuner/job.hpp"

#include <algorithm>
#include <utility>

#include "formats/records.hpp"

namespace ft {
namespace {

std::optional<TableEntry> entry_for(const Workload& workload, const SearchResult& result,
                                    const Catalog& catalog, const DeviceInfo& device) {
  if (!result.winner) return {};
  const auto& [winner, outcome] = result.measured[*result.winner];
  TableEntry entry{.name = workload.name,
                   .problem = workload.problem,
                   .config = winner.config,
                   .fingerprint = catalog.fingerprint(winner.config, workload.problem, device),
                   .time_us = *outcome.time_us,
                   .floor_us = result.floor_us,
                   .error = outcome.error.value_or(0)};
  for (const Measured& measured : result.measured) {
    if (measured.candidate.is_default) entry.default_us = measured.outcome.time_us;
    if (measured.candidate.is_stock) entry.stock_us = measured.outcome.time_us;
  }
  return entry;
}

}  // namespace

void Job::attempt(const std::function<void()>& work) try {
  context_.evaluator.set_workload(done.workload.name);
  if (!finished_) work();
} catch (const OutOfMemory& error) {
  if (!done.entry) done.skipped = error.what();
  finish();
}

void Job::vet() {
  const Problem& problem = done.workload.problem;
  if (problem.empty()) return finish();
  attempt([&] {
    context_.evaluator.require_fits(problem);
    for (const Family* family : context_.catalog.families(problem, context_.device.identity.kind)) {
      if (!is_users({family->name}) || family->why_unsupported(problem)) continue;
      for (const Parameters& point : family->space(problem, context_.device).sweep())
        family->lower(problem, point, context_.device);
    }
  });
}

std::vector<Candidate> Job::candidates() const {
  const Problem& problem = done.workload.problem;
  const Catalog& catalog = context_.catalog;
  const DeviceInfo& device = context_.device;
  const TuneOptions& options = context_.options;
  // A winner must beat the configuration that runs now, so that is measured even if the filter excludes it.
  std::optional<Config> incumbent;
  if (const auto old = context_.incumbents.find(problem_key(problem)); old != context_.incumbents.end())
    incumbent = old->second.config;
  std::vector<Config> configs = catalog.candidates(problem, device, options.filter);
  if (incumbent && std::ranges::count(configs, *incumbent) == 0 &&
      !catalog.why_cannot_run(*incumbent, problem, device))
    configs.push_back(*incumbent);

  // A narrowed sweep may keep a nondeterministic entry even without --allow-nondeterministic.
  const bool narrowed = options.filter.family_glob != "*" || !options.filter.values.empty();
  const std::optional<Config> stock = catalog.stock_config(problem, device);
  std::vector<Candidate> candidates;
  for (const Config& config : configs) {
    const bool deterministic = catalog.find(config.family, problem, device.identity.kind)->deterministic;
    candidates.push_back(
        {.config = config,
         .is_default = candidates.empty(),
         .is_stock = config == stock,
         .may_win = deterministic || options.allow_nondeterministic || (narrowed && config == incumbent),
         .is_incumbent = config == incumbent});
  }
  return candidates;
}

void Job::start(std::vector<Candidate> candidates) {
  SearchOptions options = context_.options.search;
  const bool under_budget = context_.options.budget_seconds.has_value();
  if (under_budget) options.ahead = 1;  // the other jobs keep the compilers busy
  search_.emplace(done.workload.problem, std::move(candidates), options, context_.evaluator);
  search_->compile_ahead(under_budget ? 4 : SIZE_MAX);
}

void Job::sweep(std::size_t count) {
  const Problem& problem = done.workload.problem;
  const bool under_budget = context_.options.budget_seconds.has_value();
  attempt([&] {
    if (!under_budget) search_->suggest(context_.winners.near(problem));
    search_->sweep(count, [&] {
      show_progress();
      if (!under_budget) search_->compile_ahead();
    });
    if (!under_budget) return;
    if (floor_us_ == 0)
      floor_us_ = context_.evaluator.evaluate({.problem = problem, .stage = Stage::floor, .round = "sweep"})
                      .time_us.value_or(0);
    if (const Measured* leader = search_->leader(); leader != nullptr && !leader->candidate.is_default)
      context_.winners.add(problem, leader->candidate.config);
  });
}

void Job::compile_ahead(std::size_t count) {
  if (!can_sweep()) return;
  search_->suggest(context_.winners.near(done.workload.problem));
  search_->commit_to(count);
}

void Job::compile_probes() {
  if (const Measured* leader = search_ ? search_->leader() : nullptr)
    context_.evaluator.compile_ahead({{done.workload.problem, leader->candidate.config, Stage::probe}});
}

double Job::time_us() const {
  const Measured* leader = search_ ? search_->leader() : nullptr;
  return leader == nullptr ? 0 : *leader->outcome.time_us;
}

void Job::decide() {
  const Problem& problem = done.workload.problem;
  attempt([&] {
    done.result = search_->decide();
    done.entry = entry_for(done.workload, done.result, context_.catalog, context_.device);
    if (const auto old = context_.incumbents.find(problem_key(problem)); old != context_.incumbents.end())
      reconcile(old->second);
    if (done.entry) context_.winners.add(problem, done.entry->config);
    if (search_->is_over()) finish();
  });
}

// Decides whether the table's old entry is kept, replaced or marked as failed.
void Job::reconcile(const TableEntry& old) {
  const std::vector<Measured>& all = done.result.measured;
  const auto incumbent =
      std::ranges::find_if(all, [](const Measured& m) { return m.candidate.is_incumbent; });
  done.old_entry = OldEntry::kept;
  if (incumbent == all.end()) {
    // One of a family file that was not loaded could not be timed, so its stored time stands for it.
    const bool not_loaded = is_users(old.config) && context_.catalog.find(old.config.family, old.problem,
                                                                          DeviceKind::cuda) == nullptr;
    const bool stays = not_loaded && !(done.entry && supersedes(*done.entry, old));
    done.old_entry = stays ? OldEntry::not_loaded : OldEntry::replaced;
    if (stays) done.entry = old;
    return;
  }
  const Outcome& outcome = incumbent->outcome;
  if (outcome.status == Status::no_memory) {
    done.entry = old;  // it was not timed, so it was not beaten
  } else if (!done.entry) {
    if (!outcome.ok() && !outcome.may_be_transient()) done.old_entry = OldEntry::failed;
  } else if (done.entry->config != old.config ||
             (is_users(old.config) && done.entry->fingerprint != old.fingerprint)) {
    done.old_entry = OldEntry::replaced;  // a user's kernel that was edited gets its new time
  } else {
    const TableEntry checked = *std::exchange(done.entry, old);
    if (checked.fingerprint == old.fingerprint) return;
    done.entry->fingerprint = checked.fingerprint;
    done.entry->error = checked.error;
  }
}

void Job::show_progress() const {
  const TuneOptions& options = context_.options;
  double of_sweep = 0;
  if (search_) {
    const std::size_t all = options.search.strategy == Strategy::exhaustive
                                ? search_->size()
                                : std::min(search_->size(), options.search.limit);
    of_sweep = std::min(static_cast<double>(search_->measured().size()) / static_cast<double>(all), 1.0);
  }
  const double of_all =
      (static_cast<double>(context_.finished) + of_sweep) / static_cast<double>(context_.jobs);
  const double of_budget = options.clock() / options.budget_seconds.value_or(HUGE_VAL);
  context_.events.progress(done.workload, std::min(std::max(of_all, of_budget), 1.0));
}

void Job::finish() {
  if (std::exchange(finished_, true)) return;
  done.out_of_time = done.result.measured.empty() && done.skipped.empty() && !done.workload.problem.empty();
  context_.events.finished(done);
  done.result = {};
  search_.reset();
  ++context_.finished;
}

}  // namespace ft
