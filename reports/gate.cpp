// Repetitions within one process agree far better than two processes do, so a rank test alone cries wolf.
// A change must also stand clear of the drift that shows between a side's runs, and in the copy floors,
// whose code is the same on both sides.

#include "reports/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/statistics.hpp"
#include "core/text.hpp"
#include "reports/pooled.hpp"

namespace ft {
namespace {

constexpr double kAlpha = 0.05;         // for all of the gated rows together
constexpr double kDriftDeviations = 4;  // 3 is too few for dozens of rows and a deviation that is estimated
constexpr double kDeviationPerMad = 1.4826;

std::vector<double> log_repetitions(const Pooled& pooled) {
  std::vector<double> logs;
  for (const std::vector<double>& run : pooled.runs) {
    for (const double time : run) logs.push_back(std::log(time));
  }
  return logs;
}

std::vector<double> log_run_medians(const Pooled& pooled) {
  std::vector<double> logs;
  for (const std::vector<double>& run : pooled.runs) logs.push_back(std::log(median(run)));
  return logs;
}

void widen(Shift& shift, double low, double high) {
  shift.low = std::min(shift.low, low);
  shift.high = std::max(shift.high, high);
}

class Judge {
 public:
  Judge(const PooledRuns& base, const PooledRuns& changed, double threshold)
      : base_{base}, changed_{changed}, above_{std::log1p(threshold)} {
    std::vector<double> floors;
    int tests = 0;
    for (const Pooled& row : base.all()) {
      if (row.role == Role::selected && changed.timed(row.workload, row.role) != nullptr) ++tests;
      if (const auto shift = row.role == Role::floor ? floor_shift(row.workload) : std::nullopt)
        floors.push_back(*shift);
    }
    alpha_ = kAlpha / std::max(tests, 1);
    if (floors.empty()) return;
    const double common = median(floors);
    for (double& shift : floors) shift = std::abs(shift - common);
    drift_ = kDriftDeviations * kDeviationPerMad * median(floors);
  }

  [[nodiscard]] Judgement judge(const Pooled& row) const {
    Judgement result{row.workload, row.role};
    const Pooled* before = base_.timed(row.workload, row.role);
    const Pooled* after = changed_.find(row.workload, row.role);
    if (before != nullptr) result.base_us = before->median_us();
    if (after == nullptr) {
      result.verdict = Verdict::vanished;
    } else if (!after->failure.empty()) {
      result.verdict = Verdict::failed;
      result.note = after->failure;
    } else {
      result.new_us = after->median_us();
      result.verdict = Verdict::added;
      if (before != nullptr) weigh(*before, *after, result);
    }
    return result;
  }

 private:
  [[nodiscard]] std::optional<double> floor_shift(const std::string& workload) const {
    const Pooled* before = base_.timed(workload, Role::floor);
    const Pooled* after = changed_.timed(workload, Role::floor);
    if (before == nullptr || after == nullptr) return {};
    return std::log(after->median_us() / before->median_us());
  }

  void weigh(const Pooled& before, const Pooled& after, Judgement& result) const {
    const std::vector<double> old_times = log_repetitions(before);
    const std::vector<double> new_times = log_repetitions(after);
    Shift shift = shift_between(old_times, new_times, alpha_);
    const Shift runs = shift_between(log_run_medians(before), log_run_medians(after), kAlpha);
    widen(shift, runs.low, runs.high);
    widen(shift, shift.estimate - drift_, shift.estimate + drift_);

    // A kernel follows the floor as far as memory limits it: wholly, partly or not at all. So the machine
    // answers for as much of the change as the floor shares.
    const double floor = result.role == Role::floor ? 0 : floor_shift(result.workload).value_or(0);
    const double machine = std::clamp(shift.estimate, std::min(floor, 0.0), std::max(floor, 0.0));
    const bool fell_behind = shift.estimate - floor > above_ && floor < -above_;
    shift = {shift.estimate - machine, shift.low - machine, shift.high - machine, shift.enough};
    result.change = shift;

    std::vector<std::string> notes;
    result.verdict = verdict_of(shift);
    if (result.verdict == Verdict::inconclusive)
      notes.emplace_back(shift.enough ? "too much noise" : "too few repetitions");
    // A disturbance only adds time, and spares some repetitions. A slower kernel spares none.
    const double best = *std::min_element(new_times.begin(), new_times.end()) -
                        *std::min_element(old_times.begin(), old_times.end());
    if (result.verdict == Verdict::slower && best - machine < above_ / 2) {
      result.verdict = Verdict::inconclusive;
      notes.emplace_back("its best repetition kept pace");
    }
    if (result.verdict == Verdict::same && fell_behind) result.verdict = Verdict::inconclusive;
    if (std::abs(floor) > above_ / 2) notes.push_back("the floor moved " + change_text(floor));
    if (before.label != after.label) notes.push_back(fmt::format("was {}, is {}", before.label, after.label));
    result.note = join(notes, "; ");
  }

  [[nodiscard]] Verdict verdict_of(const Shift& shift) const {
    if (!shift.enough) return Verdict::inconclusive;
    if (shift.estimate > above_) return shift.low > 0 ? Verdict::slower : Verdict::inconclusive;
    if (shift.estimate < -above_) return shift.high < 0 ? Verdict::faster : Verdict::inconclusive;
    const bool within = shift.low >= -above_ && shift.high <= above_;
    return within || shift.high - shift.low <= above_ ? Verdict::same : Verdict::inconclusive;
  }

  const PooledRuns& base_;
  const PooledRuns& changed_;
  double above_;  // the threshold, as a logarithm
  double alpha_ = kAlpha;
  double drift_ = 0;  // how far a row may move, apart from the rest, with no change of its code
};

// Why no times of these runs can be compared.
std::vector<std::string> incomparable(const std::vector<Results>& base, const std::vector<Results>& changed) {
  std::set<std::string> devices;
  std::vector<std::string> shared;
  for (const auto* side : {&base, &changed}) {
    for (const Results& run : *side) {
      const std::string processors = run.about("processors");
      if (!run.device.empty()) devices.insert(run.device + (processors.empty() ? "" : " x" + processors));
      if (run.shared) shared.push_back(run.file);
    }
  }
  std::vector<std::string> doubts;
  if (devices.size() > 1)
    doubts.push_back("the devices differ: " + join({devices.begin(), devices.end()}, " and "));
  if (!shared.empty()) doubts.push_back("another process was on the GPU during " + join(shared, ", "));
  return doubts;
}

void doubt_the_noise(Comparison& comparison) {
  int gated = 0;
  int unclear = 0;
  for (const Judgement& row : comparison.rows) {
    gated += row.gated() ? 1 : 0;
    unclear += row.gated() && !row.allowed && row.verdict == Verdict::inconclusive ? 1 : 0;
  }
  if (gated == 0) comparison.doubts.emplace_back("neither side has a benchmark to gate");
  if (unclear * 10 > gated) {
    comparison.doubts.push_back(fmt::format(
        "{} of {} benchmarks are inconclusive; give more repetitions or runs, or use a quieter machine",
        unclear, gated));
  }
}

}  // namespace

std::string Judgement::name() const {
  return gated() ? workload : fmt::format("{}/{}", workload, name_of(role));
}

std::ptrdiff_t Comparison::blocking() const {
  return std::count_if(rows.begin(), rows.end(), [](const Judgement& row) { return row.blocks(); });
}

std::string change_text(double shift) {
  return fmt::format("{:+.1f}%", std::round(1000 * std::expm1(shift)) / 10 + 0.0);  // + 0.0: never "-0.0"
}

Comparison compare(const std::vector<Results>& base, const std::vector<Results>& changed,
                   const GateOptions& options) {
  const PooledRuns before{base};
  const PooledRuns after{changed};
  const Judge judge{before, after, options.threshold};
  Comparison comparison{.threshold = options.threshold, .doubts = incomparable(base, changed)};
  const auto add = [&](const Pooled& pooled) {
    Judgement& row = comparison.rows.emplace_back(judge.judge(pooled));
    const std::string with_role = fmt::format("{}/{}", row.workload, name_of(row.role));
    row.allowed = std::any_of(options.allow.begin(), options.allow.end(), [&](const std::string& glob) {
      return glob_matches(glob, row.workload) || glob == with_role || glob == pooled.name;
    });
    if (row.change && !comparison.doubts.empty()) row.verdict = Verdict::inconclusive;
  };
  for (const Pooled& pooled : after.all()) add(pooled);
  for (const Pooled& pooled : before.all()) {
    if (after.find(pooled.workload, pooled.role) == nullptr) add(pooled);
  }
  if (comparison.doubts.empty()) doubt_the_noise(comparison);
  return comparison;
}

}  // namespace ft
