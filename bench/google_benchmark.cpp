// What firtune needs around Google Benchmark: its --benchmark_* flags, and one result file from several
// passes.

#include "bench/google_benchmark.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdlib>

#include "bench/bench.hpp"
#include "core/arithmetic.hpp"

namespace ft {
namespace {

// The first two would count the per-call time that a row reports, and so run for hours. The third would drop
// the repetitions that the gate needs.
constexpr std::array<std::string_view, 3> kIgnoredFlags{"--benchmark_min_time", "--benchmark_min_warmup_time",
                                                        "--benchmark_report_aggregates_only"};

[[noreturn]] void refuse(const std::string& flag, std::string expected, std::string remedy) {
  throw InputError{{.field = "the argument",
                    .value = fmt::format("\"{}\"", flag),
                    .expected = std::move(expected),
                    .remedy = std::move(remedy)}};
}

// On a bad value Google Benchmark prints its usage and exits with 0, unless the printer throws.
bool is_accepted(std::string flag) try {
  static std::string program = "firtune";
  std::array<char*, 3> words{program.data(), flag.data(), nullptr};
  int count = 2;
  benchmark::Initialize(&count, words.data(), [] { throw std::invalid_argument{"usage"}; });
  return count == 1;
} catch (const std::invalid_argument&) {
  return false;
}

}  // namespace

BenchmarkFlags apply_benchmark_flags(const std::vector<std::string>& given, const Warn& warn) {
  BenchmarkFlags flags;
  // An empty --benchmark_out overrides BENCHMARK_OUT, whose file Google Benchmark would write over unasked.
  std::vector<std::string> all{
      "--benchmark_out=", fmt::format("--benchmark_repetitions={}", flags.repetitions),
      "--benchmark_enable_random_interleaving=true", "--benchmark_time_unit=us"};
  all.insert(all.end(), given.begin(), given.end());
  for (const std::string& flag : all) {
    const std::string name = flag.substr(0, flag.find('='));
    if (std::find(kIgnoredFlags.begin(), kIgnoredFlags.end(), name) != kIgnoredFlags.end()) {
      warn(name + " has no effect: a repetition is a fixed few replays, and every one is kept.");
      continue;
    }
    if (name == "--benchmark_out_format" && !flag.ends_with("=json")) {
      refuse(flag, "json, which compare and report read", "--benchmark_format=csv prints CSV.");
    }
    if (!name.starts_with("--benchmark_") || !is_accepted(flag)) {
      refuse(flag, "a flag of bench, or one of Google Benchmark's with a valid value",
             "See `firtune bench --help`. Google Benchmark's take the form --benchmark_repetitions=30.");
    }
    if (name == "--benchmark_format") flags.native_display = true;
    if (name == "--benchmark_repetitions") flags.repetitions = std::atoi(flag.c_str() + name.size() + 1);
    if (flags.repetitions < 1) refuse(flag, "1 repetition or more", "The default is 20.");
  }
  return flags;
}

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

void Collector::add_floor_ratio(const std::string& name, const std::string& floor) {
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
