#include "bench/subject.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "core/statistics.hpp"
#include "device/range.hpp"

namespace ft {
namespace {

// A replay on the CPU lasts milliseconds, and one on a GPU a tenth of that.
int replays_per_repetition(const Device& device) {
  return device.info().identity.kind == DeviceKind::cpu ? 1 : 3;
}

}  // namespace

std::shared_ptr<const SelectedPlan> Rig::plan(const Problem& problem,
                                              const std::optional<Config>& named) const {
  if (!named) return selector.plan(problem, device, options);
  return std::make_shared<SelectedPlan>(problem, Choice{.config = *named}, device,
                                        catalog.lower(*named, problem, device.info()));
}

Subject::Subject(const Rig& rig, const Job& job) : rig_{rig}, workload_{job.workload} {
  const DeviceInfo& info = rig.device.info();
  rows_.push_back({Role::selected, job.config});
  if (auto stock = rig.catalog.stock_config(workload_.problem, info)) rows_.push_back({Role::stock, stock});
  rows_.push_back({Role::default_rule, rig.catalog.default_config(workload_.problem, info)});
  rows_.push_back({Role::floor});
}

std::int64_t Subject::bytes_for(const Problem& problem) {
  return Timer::bytes_for(problem) + problem.bytes() + test_data_bytes(problem);
}

std::vector<GpuKernel> Subject::kernels() const {
  const DeviceInfo& info = rig_.device.info();
  const Problem& problem = workload_.problem;
  const Choice choice = rig_.selector.lookup().choose(problem, info, rig_.options.allow_nondeterministic);
  std::vector<GpuKernel> kernels;
  for (const Row& row : rows_) {
    if (!row.wanted || row.role == Role::floor) continue;
    for (const Launch& launch :
         rig_.catalog.lower(row.config.value_or(choice.config), problem, info).launches) {
      if (const auto* call = std::get_if<GpuCall>(&launch.call)) kernels.push_back(call->kernel);
    }
  }
  return kernels;
}

void Subject::attempt(Row& row, const std::function<void()>& work) {
  if (!row.wanted || !skipped_.empty() || !row.failure.empty()) return;
  const Range range{workload_.name};
  try {
    work();
  } catch (const OutOfMemory& error) {
    skipped_ = error.what();
  } catch (const DeviceError& error) {
    row.failure = error.what();
  }
}

void Subject::allocate() {
  for (Row& row : rows_) {
    if (timer_) return;
    attempt(row, [&] {
      checker_.emplace(rig_.device, workload_.problem, CheckOptions{}, Timer::bytes_for(workload_.problem));
      timer_.emplace(rig_.device, *checker_);
    });
  }
}

void Subject::check_rows() {
  for (Row& row : rows_) attempt(row, [&] { check(row); });
}

bool Subject::settle() {
  const auto ready =
      std::find_if(rows_.rbegin(), rows_.rend(), [](const Row& row) { return row.replay != nullptr; });
  if (ready == rows_.rend()) return false;
  attempt(*ready, [&] { Timer::settle(ready->replay); });
  return true;
}

std::optional<double> Subject::sample(Row& row) {
  std::optional<double> seconds;
  attempt(row, [&] { seconds = median(row.replay(replays_per_repetition(rig_.device))); });
  return seconds;
}

void Subject::check(Row& row) {
  const Problem& problem = workload_.problem;
  if (row.role == Role::floor) {
    row.replay = timer_->replay_of_floor();
    return;
  }
  row.plan = rig_.plan(problem, row.config);
  row.label = row.plan->config;
  const Outcome outcome = checker_->check(*row.plan);
  row.error = outcome.error;
  const bool excused = row.config && rig_.catalog.excuses(outcome.status, *row.config, problem,
                                                          rig_.device.info().identity.kind);
  if (!outcome.ok() && !excused) {
    row.failure = fmt::format("{} is {}: {}", row.label, name_of(outcome.status), outcome.reason);
    return;
  }
  if (excused) row.label += " (inexact)";
  row.replay = timer_->replay_of(*row.plan);
}

}  // namespace ft
