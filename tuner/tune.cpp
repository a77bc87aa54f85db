#include "tuner/tune.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>
#include <unordered_set>
#include <utility>

#include "formats/records.hpp"
#include "formats/table.hpp"
#include "tuner/journal_evaluator.hpp"
#include "tuner/order.hpp"
#include "tuner/thin.hpp"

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

// Decides whether the table's old entry is kept, replaced or marked as failed.
void reconcile(TunedWorkload& done, const TableEntry& old) {
  const std::vector<Measured>& all = done.result.measured;
  const auto incumbent =
      std::ranges::find_if(all, [](const Measured& m) { return m.candidate.is_incumbent; });
  done.old_entry = incumbent == all.end() ? OldEntry::replaced : OldEntry::kept;
  if (incumbent == all.end()) return;
  const Outcome& outcome = incumbent->outcome;
  if (outcome.status == Status::no_memory) {
    done.entry = old;  // it was not timed, so it was not beaten
  } else if (!done.entry) {
    if (!outcome.ok() && !outcome.may_be_transient()) done.old_entry = OldEntry::failed;
  } else if (done.entry->config != old.config) {
    done.old_entry = OldEntry::replaced;
  } else {
    const TableEntry checked = *std::exchange(done.entry, old);
    if (checked.fingerprint == old.fingerprint) return;
    done.entry->fingerprint = checked.fingerprint;
    done.entry->error = checked.error;
  }
}

std::unordered_map<std::string, TableEntry> by_problem(std::vector<TableEntry> entries) {
  std::unordered_map<std::string, TableEntry> map;
  for (TableEntry& entry : entries) std::swap(map[problem_key(entry.problem)], entry);
  return map;
}

class Run {
 public:
  Run(const std::vector<Workload>& workloads, const Table& old, const Catalog& catalog,
      const DeviceInfo& device, Evaluator& evaluator, const TuneOptions& options, const TuneEvents& events)
      : catalog_{catalog},
        device_{device},
        options_{options},
        events_{events},
        evaluator_{evaluator, catalog, device, journal_path(options.table), events.warn},
        budget_{options.budget_seconds, options.clock, device.identity.kind} {
    std::unordered_set<std::string> own;
    for (const Workload& workload : workloads) {
      jobs_.push_back({{workload}});
      own.insert(problem_key(workload.problem));
    }
    for (const TableEntry& entry : old.entries_for(device.identity)) {
      // Entries for this run's own workloads are not seeds, so that a rerun takes the same path.
      const std::string key = problem_key(entry.problem);
      if (own.contains(key)) {
        incumbents_[key] = entry;
      } else if (!failed_config(entry)) {
        winners_.add(entry.problem, entry.config);
      }
    }
  }

  // Another command may have changed an entry meanwhile. This run has not timed that entry, so it compares
  // the stored times.
  void store(const std::vector<TableEntry>& entries, Table& table) const {
    const auto latest = by_problem(table.entries_for(device_.identity));
    DeviceTable update{device_.identity, {}};
    const auto offer = [&](const TableEntry& entry) {
      const std::string key = problem_key(entry.problem);
      const auto now = latest.find(key);
      if (now != latest.end() && now->second == entry) return;
      const auto before = incumbents_.find(key);
      const bool changed =
          now != latest.end() && (before == incumbents_.end() || before->second != now->second);
      if (!changed || supersedes(entry, now->second)) update.entries.push_back(entry);
    };
    std::ranges::for_each(entries, offer);
    for (const Job& job : jobs_) {
      if (job.done.old_entry != OldEntry::failed) continue;
      TableEntry entry = incumbents_.at(problem_key(job.done.workload.problem));
      mark_failed(entry);
      offer(entry);
    }
    table.merge(update);
  }

  std::vector<TableEntry> tune_all() {
    for (Job& job : jobs_) require_fits(job);
    if (options_.thin) thin_all();
    std::vector<Job*> open;
    for (Job& job : jobs_) {
      if (!job.finished) open.push_back(&job);
    }
    if (options_.budget_seconds) {
      std::stable_sort(open.begin(), open.end(),
                       [](const Job* a, const Job* b) { return a->priority > b->priority; });
    }
    // Time that some searches leave unused goes to further turns for those that were cut short.
    for (std::int64_t before = -1; !open.empty() && before < measured_;) {
      before = measured_;
      give_turns(open);
      std::erase_if(open, [&](const Job* job) {
        return job->finished || !budget_.is_worth_a_turn(job->done.workload);
      });
    }
    std::vector<TableEntry> entries;
    for (Job& job : jobs_) {
      job.done.out_of_time = !job.finished && job.done.result.measured.empty();
      if (!job.finished) finish(job);
      if (job.done.entry) entries.push_back(*std::move(job.done.entry));
    }
    if (evaluator_.reused() > 0) {
      events_.warn(fmt::format("took {} results from {}; delete it to measure them anew.",
                               evaluator_.reused(), journal_path(options_.table).string()));
    }
    return entries;
  }

 private:
  struct Job {
    TunedWorkload done;
    double priority = guessed_priority(done.workload);
    std::optional<std::vector<Config>> seeds;  // kept, so that a second turn takes the same path as the first
    bool finished = false;
  };

  void require_fits(Job& job) try {
    if (!job.done.workload.problem.empty()) evaluator_.require_fits(job.done.workload.problem);
  } catch (const OutOfMemory& error) {
    job.done.skipped = error.what();
    finish(job);
  }

  [[nodiscard]] std::vector<Candidate> candidates_for(const Problem& problem) const {
    if (problem.empty()) return {};
    // A winner must beat the configuration that runs now, so that is measured even if the filter excludes it.
    std::optional<Config> incumbent;
    if (const auto old = incumbents_.find(problem_key(problem)); old != incumbents_.end())
      incumbent = old->second.config;
    const std::optional<Config> untuned = options_.thin ? std::nullopt : options_.untuned(problem);
    std::vector<Config> configs = catalog_.candidates(problem, device_, options_.filter);
    for (const std::optional<Config>& config : {untuned, incumbent}) {
      if (config && std::ranges::count(configs, *config) == 0 &&
          !catalog_.why_cannot_run(*config, problem, device_))
        configs.push_back(*config);
    }

    // A narrowed sweep may keep a nondeterministic entry even without --allow-nondeterministic.
    const bool narrowed = options_.filter.family_glob != "*" || !options_.filter.values.empty();
    const std::optional<Config> stock = catalog_.stock_config(problem, device_);
    std::vector<Candidate> candidates;
    for (const Config& config : configs) {
      const bool deterministic = catalog_.find(config.family, problem, device_.identity.kind)->deterministic;
      candidates.push_back(
          {.config = config,
           .is_default = candidates.empty(),
           .is_stock = config == stock,
           .may_win = deterministic || options_.allow_nondeterministic || (narrowed && config == incumbent),
           .is_incumbent = config == incumbent,
           .is_untuned = config == untuned});
    }
    return candidates;
  }

  // Has the compilers start on the candidates that a workload's search is sure to need.
  void compile_first_candidates(const Problem& problem, const std::vector<Candidate>& candidates) {
    constexpr std::size_t kAheadUnderBudget = 4;
    std::vector<Trial> trials;
    for (const std::size_t index : SweepOrder{candidates, options_.search}.likely(
             options_.budget_seconds ? kAheadUnderBudget : SIZE_MAX)) {
      trials.push_back({problem, candidates[index].config});
    }
    evaluator_.compile_ahead(trials);
  }

  void thin_all() {
    std::map<std::string, std::vector<Job*>> classes;
    for (Job& job : jobs_) {
      const Problem& problem = job.done.workload.problem;
      if (!problem.empty() && !job.finished) classes[problem.class_label()].push_back(&job);
    }
    for (const auto& same_class : classes) thin_class(same_class.second);
  }

  // Each workload's winner comes from its shortlist or its old entry. The default is timed too, but may win
  // only where the shortlist is empty.
  void thin_class(const std::vector<Job*>& same_class) {
    std::vector<ThinInput> inputs;
    for (const Job* job : same_class) {
      const Problem& problem = job->done.workload.problem;
      std::vector<Candidate> candidates = candidates_for(problem);
      std::erase_if(candidates,
                    [](const Candidate& c) { return c.is_stock && !c.is_default && !c.is_incumbent; });
      compile_first_candidates(problem, candidates);
      inputs.push_back({problem, std::move(candidates)});
    }
    const auto shortlists = thin(inputs, options_.search, evaluator_, [&](std::size_t i) {
      evaluator_.set_workload(same_class[i]->done.workload.name);
      show_progress(same_class[i]->done.workload, 0, 1);
    });
    for (std::size_t i = 0; i < same_class.size(); ++i) {
      for (const Config& config : shortlists[i])
        evaluator_.compile_ahead({{inputs[i].problem, config, Stage::probe}});
    }
    for (std::size_t i = 0; i < same_class.size(); ++i) {
      std::vector<Candidate>& candidates = inputs[i].candidates;
      for (Candidate& c : candidates) {
        const bool listed =
            shortlists[i].empty() ? c.is_default : std::ranges::count(shortlists[i], c.config) > 0;
        c.may_win = c.may_win && (listed || c.is_incumbent);
      }
      std::erase_if(candidates, [](const Candidate& c) { return !c.may_win && !c.required(); });
      take_turn(*same_class[i], candidates);
    }
  }

  void give_turns(const std::vector<Job*>& jobs) try {
    std::vector<const Workload*> workloads;
    for (const Job* job : jobs) workloads.push_back(&job->done.workload);
    budget_.schedule(workloads);
    const std::size_t lookahead = options_.search.strategy == Strategy::exhaustive ? 3 : 1;
    std::deque<std::vector<Candidate>> upcoming;
    for (std::size_t i = 0; i < jobs.size() && budget_.fraction_spent() < 1; ++i, upcoming.pop_front()) {
      const bool fits = budget_.begin_turn(i);
      while (upcoming.size() <= lookahead && i + upcoming.size() < jobs.size()) {
        const Problem& problem = jobs[i + upcoming.size()]->done.workload.problem;
        compile_first_candidates(problem, upcoming.emplace_back(candidates_for(problem)));
      }
      if (fits) take_turn(*jobs[i], upcoming.front());
      budget_.end_turn();
    }
  } catch (const OutOfTime&) {
    return;  // the journal keeps what the turn had measured
  }

  void take_turn(Job& job, const std::vector<Candidate>& candidates) {
    const Workload& workload = job.done.workload;
    if (!job.seeds) job.seeds = winners_.near(workload.problem);
    const auto earlier = std::ssize(job.done.result.measured);
    const auto may_sweep = [&](const std::vector<Measured>& so_far) {
      show_progress(workload, so_far.size(), candidates.size());
      return budget_.may_sweep(so_far.front().outcome.time_us) || std::ssize(so_far) < earlier;
    };
    evaluator_.set_workload(workload.name);
    show_progress(workload, 0, 1);
    try {
      job.done.result =
          search(workload.problem, candidates, SweepOrder{candidates, options_.search, *job.seeds},
                 evaluator_, {may_sweep, [&] { return budget_.may_repeat(); }});
    } catch (const OutOfMemory& error) {
      if (!job.done.entry) job.done.skipped = error.what();
      return finish(job);
    }
    measured_ += std::ssize(job.done.result.measured) - earlier;
    job.done.entry = entry_for(workload, job.done.result, catalog_, device_);
    if (const auto old = incumbents_.find(problem_key(workload.problem)); old != incumbents_.end())
      reconcile(job.done, old->second);
    if (job.done.entry) winners_.add(workload.problem, job.done.entry->config);
    if (!job.done.result.cut_short) finish(job);
  }

  void show_progress(const Workload& workload, std::size_t measured, std::size_t candidates) const {
    if (options_.search.strategy != Strategy::exhaustive)
      candidates = std::min(candidates, options_.search.limit);
    const double of_turn = std::min(static_cast<double>(measured) / static_cast<double>(candidates), 1.0);
    const double of_all = (static_cast<double>(finished_) + of_turn) / static_cast<double>(jobs_.size());
    events_.progress(workload, std::min(std::max(of_all, budget_.fraction_spent()), 1.0));
  }

  void finish(Job& job) {
    events_.finished(job.done);
    job.finished = true;
    job.done.result = {};
    job.seeds.reset();
    ++finished_;
  }

  const Catalog& catalog_;
  const DeviceInfo& device_;
  const TuneOptions& options_;
  const TuneEvents& events_;
  JournalEvaluator evaluator_;
  Budget budget_;
  std::deque<Job> jobs_;
  std::unordered_map<std::string, TableEntry> incumbents_;  // by problem
  PastWinners winners_;
  std::int64_t measured_ = 0;  // candidates
  std::size_t finished_ = 0;
};

}  // namespace

std::vector<TableEntry> tune(const std::vector<Workload>& workloads, const Catalog& catalog,
                             const DeviceInfo& device, Evaluator& evaluator, const TuneOptions& options,
                             const TuneEvents& events) {
  // Reading the table first refuses now what could not be kept later.
  Run run{
      workloads, read_table_if_any(options.table, catalog.operators()), catalog, device, evaluator, options,
      events};
  std::vector<TableEntry> entries = run.tune_all();
  update_table(options.table, catalog.operators(), [&](Table& table) { run.store(entries, table); });
  return entries;
}

}  // namespace ft
