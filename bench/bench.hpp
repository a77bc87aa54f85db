// Runs workloads under Google Benchmark.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "bench/timed_workload.hpp"

namespace ft {

struct BenchmarkFlags {
  int repetitions = 20;
  bool native_display = false;  // --benchmark_format asks for Google Benchmark's output in place of firtune's
};

// Hands `given` to Google Benchmark, after firtune's defaults. Refuses what it does not take.
BenchmarkFlags apply_benchmark_flags(const std::vector<std::string>& given, const Warn& warn);

// The limit on rows times repetitions. It keeps the results within the size of a file that can be read back.
inline constexpr std::int64_t kMaxRepetitions = 80'000;

struct BenchOptions {
  BenchmarkFlags flags;
  std::map<std::string, std::string> context;  // beside what is known of the device and the build
  // Workloads take turns in groups of about this size, which are on the device together.
  std::int64_t group_bytes = std::int64_t{3} << 30;
  std::function<void(const std::string& workload, double fraction)> progress = [](const std::string&,
                                                                                  double) {};
};

struct BenchReport {
  std::string json;                   // empty where the benchmarks were only listed
  std::vector<std::string> failures;  // "ROW: why"
  std::vector<std::string> skipped;   // "WORKLOAD: why", for those that do not fit
  Conditions conditions;              // the worst seen
};

// No job's problem is empty. Google Benchmark's state is global, so one call runs at a time.
BenchReport bench(const BenchTarget& target, const std::vector<BenchJob>& jobs, const BenchOptions& options);

}  // namespace ft
