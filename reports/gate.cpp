// Repetitions within one process agree far better than two processes do, so a rank test alone gives false
// alarms. A change must also exceed the drift between one side's runs, and the drift of the copy floors,
// whose code is the same on both sides.

#include "reports/gate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "reports/samples.hpp"

namespace ft {
namespace {

constexpr double kAlpha = 0.05;         // for all of the gated rows together
constexpr double kDriftDeviations = 4;  // 3 is too few for dozens of rows and a deviation that is estimated
constexpr double kDeviationPerMad = 1.4826;

std::vector<double> log_repetitions(const PooledSeries& pooled) {
  std::vector<double> logs;
  for (const std::vector<double>& run : pooled.runs) {
    for (const double time : run) logs.push_back(std::log(time));
  }
  return logs;
}

std::vector<double> log_run_medians(const PooledSeries& pooled) {
  std::vector<double> logs;
  for (const std::vector<double>& run : pooled.runs) logs.push_back(std::log(median(run)));
  return logs;
}

void widen(Shift& shift, double low, double high) {
  shift.low = std::min(shift.low, low);
  shift.high = std::max(shift.high, high);
}

class RowComparer {
 public:
  RowComparer(const PooledRuns& base, const PooledRuns& changed, double threshold)
      : base_{base}, changed_{changed}, log_threshold_{std::log1p(threshold)} {
    std::vector<double> floors;
    int tests = 0;
    for (const PooledSeries& row : base.all()) {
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

  [[nodiscard]] ComparisonRow compare(const PooledSeries& row) const {
    ComparisonRow result{row.workload, row.role};
    const PooledSeries* before = base_.timed(row.workload, row.role);
    const PooledSeries* after = changed_.find(row.workload, row.role);
    if (before != nullptr) result.base_us = before->median_us();
    if (after == nullptr) {
      result.verdict = Verdict::vanished;
    } else if (!after->failure.empty()) {
      result.verdict = Verdict::failed;
      result.note = after->failure;
    } else {
      result.new_us = after->median_us();
      result.verdict = Verdict::added;
      if (before != nullptr) compare_times(*before, *after, result);
    }
    return result;
  }

 private:
  [[nodiscard]] std::optional<double> floor_shift(const std::string& workload) const {
    const PooledSeries* before = base_.timed(workload, Role::floor);
    const PooledSeries* after = changed_.timed(workload, Role::floor);
    if (before == nullptr || after == nullptr) return {};
    return std::log(after->median_us() / before->median_us());
  }

  void compare_times(const PooledSeries& before, const PooledSeries& after, ComparisonRow& result) const {
    const std::vector<double> old_times = log_repetitions(before);
    const std::vector<double> new_times = log_repetitions(after);
    Shift shift = shift_between(old_times, new_times, alpha_);
    const Shift runs = shift_between(log_run_medians(before), log_run_medians(after), kAlpha);
    widen(shift, runs.low, runs.high);
    widen(shift, shift.estimate - drift_, shift.estimate + drift_);

    // The more a kernel is limited by memory, the more its time follows the floor's. So the part of the
    // change that the floor shows too is put down to the machine.
    const double floor = result.role == Role::floor ? 0 : floor_shift(result.workload).value_or(0);
    const double machine = std::clamp(shift.estimate, std::min(floor, 0.0), std::max(floor, 0.0));
    const bool fell_behind = shift.estimate - floor > log_threshold_ && floor < -log_threshold_;
    shift = {shift.estimate - machine, shift.low - machine, shift.high - machine, shift.enough};
    result.change = shift;

    std::vector<std::string> notes;
    result.verdict = verdict_of(shift);
    if (result.verdict == Verdict::inconclusive)
      notes.emplace_back(shift.enough ? "too much noise" : "too few repetitions");
    // A disturbance slows only some repetitions, while a slower kernel slows the fastest one too.
    const double best = *std::min_element(new_times.begin(), new_times.end()) -
                        *std::min_element(old_times.begin(), old_times.end());
    if (result.verdict == Verdict::slower && best - machine < log_threshold_ / 2) {
      result.verdict = Verdict::inconclusive;
      notes.emplace_back("its best repetition was as fast as before");
    }
    if (result.verdict == Verdict::same && fell_behind) result.verdict = Verdict::inconclusive;
    if (std::abs(floor) > log_threshold_ / 2) notes.push_back("the floor moved " + change_text(floor));
    if (before.label != after.label) notes.push_back(fmt::format("was {}, is {}", before.label, after.label));
    result.note = join(notes, "; ");
  }

  [[nodiscard]] Verdict verdict_of(const Shift& shift) const {
    if (!shift.enough) return Verdict::inconclusive;
    if (shift.estimate > log_threshold_) return shift.low > 0 ? Verdict::slower : Verdict::inconclusive;
    if (shift.estimate < -log_threshold_) return shift.high < 0 ? Verdict::faster : Verdict::inconclusive;
    const bool within = shift.low >= -log_threshold_ && shift.high <= log_threshold_;
    return within || shift.high - shift.low <= log_threshold_ ? Verdict::same : Verdict::inconclusive;
  }

  const PooledRuns& base_;
  const PooledRuns& changed_;
  double log_threshold_;  // the threshold, as a logarithm
  double alpha_ = kAlpha;
  double drift_ = 0;  // how far one row may move against the rest while its code is unchanged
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
  std::vector<std::string> no_verdict_reasons;
  if (devices.size() > 1)
    no_verdict_reasons.push_back("the devices differ: " + join({devices.begin(), devices.end()}, " and "));
  if (!shared.empty())
    no_verdict_reasons.push_back("another process was on the GPU during " + join(shared, ", "));
  return no_verdict_reasons;
}

void check_noise(Comparison& comparison) {
  int gated = 0;
  int unclear = 0;
  for (const ComparisonRow& row : comparison.rows) {
    gated += row.gated() ? 1 : 0;
    unclear += row.gated() && !row.allowed && row.verdict == Verdict::inconclusive ? 1 : 0;
  }
  if (gated == 0) comparison.no_verdict_reasons.emplace_back("neither side has a benchmark to gate");
  if (unclear * 10 > gated) {
    comparison.no_verdict_reasons.push_back(fmt::format(
        "{} of {} benchmarks are inconclusive; give more repetitions or runs, or use a quieter machine",
        unclear, gated));
  }
}

}  // namespace

std::string ComparisonRow::name() const {
  return gated() ? workload : fmt::format("{}/{}", workload, name_of(role));
}

std::ptrdiff_t Comparison::blocking() const {
  return std::count_if(rows.begin(), rows.end(), [](const ComparisonRow& row) { return row.blocks(); });
}

std::string change_text(double shift) {
  return fmt::format("{:+.1f}%", std::round(1000 * std::expm1(shift)) / 10 + 0.0);  // + 0.0: never "-0.0"
}

Comparison compare(const std::vector<Results>& base, const std::vector<Results>& changed,
                   const GateOptions& options) {
  const PooledRuns before{base};
  const PooledRuns after{changed};
  const RowComparer comparer{before, after, options.threshold};
  Comparison comparison{.threshold = options.threshold, .no_verdict_reasons = incomparable(base, changed)};
  const auto add = [&](const PooledSeries& pooled) {
    ComparisonRow& row = comparison.rows.emplace_back(comparer.compare(pooled));
    const std::string with_role = fmt::format("{}/{}", row.workload, name_of(row.role));
    row.allowed = std::any_of(options.allow.begin(), options.allow.end(), [&](const std::string& glob) {
      return glob_matches(glob, row.workload) || glob == with_role || glob == pooled.name;
    });
    if (row.change && !comparison.no_verdict_reasons.empty()) row.verdict = Verdict::inconclusive;
  };
  for (const PooledSeries& pooled : after.all()) add(pooled);
  for (const PooledSeries& pooled : before.all()) {
    if (after.find(pooled.workload, pooled.role) == nullptr) add(pooled);
  }
  if (comparison.no_verdict_reasons.empty()) check_noise(comparison);
  return comparison;
}

}  // namespace ft
