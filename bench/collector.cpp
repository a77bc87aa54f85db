#include "bench/collector.hpp"

#include <cmath>

#include "core/statistics.hpp"

namespace ft {

std::size_t Collector::run_registered() {
  const std::size_t matched = benchmark::RunSpecifiedBenchmarks(this);
  benchmark::ClearRegisteredBenchmarks();
  return matched;
}

void Collector::ReportRuns(const std::vector<Run>& runs) {
  for (Run run : runs) {
    // The coefficient of variation of a figure that is always 0 is NaN, which JSON cannot hold.
    for (auto& counter : run.counters) {
      if (!std::isfinite(counter.second.value)) counter.second.value = 0;
    }
    if (!std::isfinite(run.cpu_accumulated_time)) run.cpu_accumulated_time = 0;
    runs_[run.run_name.function_name].push_back(run);
  }
}

void Collector::discard(const std::string& name) { runs_.erase(name); }

void Collector::relate(const std::string& name, const std::string& floor) {
  if (!runs_.contains(name) || !runs_.contains(floor)) return;
  std::vector<double> times;
  for (const Run& run : runs_.at(floor)) {
    if (run.run_type == Run::RT_Iteration) times.push_back(run.GetAdjustedRealTime());
  }
  const double unit = median(times);
  for (Run& run : runs_.at(name)) {
    const bool is_time = run.run_type == Run::RT_Iteration || run.aggregate_unit == benchmark::kTime;
    run.counters["x_floor"] = is_time ? run.GetAdjustedRealTime() / unit : run.real_accumulated_time;
  }
}

void Collector::write(const std::vector<std::string>& names, benchmark::BenchmarkReporter& reporter) const {
  Context context;
  context.name_field_width = 0;
  for (const auto& entry : runs_) {
    context.name_field_width =
        std::max(context.name_field_width, entry.second.back().benchmark_name().size() + 4);
  }
  reporter.ReportContext(context);
  std::int64_t family = 0;
  for (const std::string& name : names) {
    if (!runs_.contains(name)) continue;
    std::vector<Run> runs = runs_.at(name);
    for (Run& run : runs) run.family_index = family;
    ++family;
    reporter.ReportRuns(runs);
  }
  reporter.Finalize();
  reporter.GetOutputStream().flush();
}

std::string Collector::json(const std::vector<std::string>& names) const {
  std::ostringstream text;
  benchmark::JSONReporter reporter;
  reporter.SetOutputStream(&text);
  write(names, reporter);
  return text.str();
}

void Collector::display(const std::vector<std::string>& names) const {
  write(names, *benchmark::CreateDefaultDisplayReporter());
}

}  // namespace ft
