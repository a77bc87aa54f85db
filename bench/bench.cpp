#include "bench/bench.hpp"

#include <fmt/format.h>

#include <chrono>
#include <deque>

#include "bench/collector.hpp"
#include "core/text.hpp"
#include "device/cpu/threads.hpp"
#include "device/cuda/cuda_device.hpp"

namespace ft {

const char* built_commit();

namespace {

using Clock = std::chrono::steady_clock;

std::string row_name(const Subject& subject, Role role) {
  return fmt::format("{}/{}", subject.workload().name, name_of(role));
}

// An iteration is one sample, so Google Benchmark has no count of iterations to search for.
void register_row([[maybe_unused]] const std::string& name,
                  [[maybe_unused]] const std::function<void(benchmark::State&)>& body) {
#ifndef __clang_analyzer__  // it cannot see that the registry owns the benchmark
  benchmark::RegisterBenchmark(name.c_str(), body)
      ->UseManualTime()
      ->Iterations(1)
      ->ReportAggregatesOnly(false);
#endif
}

class Session {
 public:
  Session(const Rig& rig, const BenchOptions& options, std::size_t jobs)
      : rig_{rig}, options_{options}, jobs_{static_cast<double>(jobs)} {}

  void run_group(std::deque<Subject>& group) {
    const int rows = mark_wanted_rows(group);
    if (rows == 0) return;
    prepare(group);
    const double step = static_cast<double>(group.size()) / rows / options_.flags.repetitions;
    for (Subject& subject : group) {
      for (Subject::Row& row : subject.rows()) {
        if (!row.wanted) continue;
        register_row(row_name(subject, row.role), [&](benchmark::State& state) {
          repeat(state, subject, row);
          options_.progress(subject.workload().name, (jobs_done_ += step) / jobs_);
        });
      }
    }
    collector_.run_registered();
    for (Subject& subject : group) close(subject);
  }

  BenchReport finish() {
    if (matched_ == 0) {
      throw InputError{
          {.field = "--benchmark_filter",
           .value = fmt::format("\"{}\"", benchmark::GetBenchmarkFilter()),
           .expected = fmt::format("a regular expression that matches a row, such as {}", names_.front()),
           .remedy = split(complaints_, '\n').front()}};
    }
    if (watched_ == Clock::time_point{}) return report_;
    for (const auto& [key, value] : context()) benchmark::AddCustomContext(key, value);
    report_.json = collector_.json(names_);
    if (options_.flags.own_display) collector_.display(names_);
    return report_;
  }

 private:
  // An empty pass shows which rows Google Benchmark's flags select: none, where they ask for a list.
  int mark_wanted_rows(std::deque<Subject>& group) {
    int rows = 0;
    for (Subject& subject : group) {
      for (Subject::Row& row : subject.rows()) {
        register_row(names_.emplace_back(row_name(subject, row.role)), [&](benchmark::State& state) {
          while (state.KeepRunning()) state.SetIterationTime(1);
          if (!std::exchange(row.wanted, true)) ++rows;
        });
      }
    }
    Collector unused;
    matched_ += unused.run_registered();
    complaints_ = unused.complaints();
    return rows;
  }

  // In a fixed order, and the buffers before anything whose size a table could change, so that two processes
  // lay out their memory as alike as they can.
  void prepare(std::deque<Subject>& group) {
    compile(group);
    for (Subject& subject : group) subject.allocate();
    for (Subject& subject : group) subject.check_rows();
    for (Subject& subject : group) {
      if (subject.settle()) break;
    }
  }

  void repeat(benchmark::State& state, Subject& subject, Subject::Row& row) {
    // Without a sample the row is discarded, so any time will do.
    while (state.KeepRunning()) state.SetIterationTime(subject.sample(row).value_or(1));
    state.SetBytesProcessed(subject.workload().problem.bytes());
    state.SetLabel(row.label);
    if (row.error) state.counters["error"] = *row.error;
    watch();
  }

  void compile(const std::deque<Subject>& group) {
    std::vector<GpuKernel> kernels;
    for (const Subject& subject : group) {
      for (GpuKernel& kernel : subject.kernels()) kernels.push_back(std::move(kernel));
    }
    parallel_for(available_threads(), std::ssize(kernels), [&](std::int64_t index) {
      try {
        rig_.device.compile(kernels[index]);
      } catch (const std::exception&) {
        // It comes again when the row loads it, on a thread that can report it.
      }
    });
  }

  // Asking takes about as long as a repetition, and a process on a GPU lives far longer.
  void watch() {
    if (Clock::now() - watched_ < std::chrono::milliseconds{25}) return;
    report_.conditions = report_.conditions.with(rig_.device.conditions());
    watched_ = Clock::now();
  }

  // Google Benchmark 1.7 cannot sum up a row of which only some repetitions failed. So a failed row is run
  // again, as one that fails every time.
  void close(Subject& subject) {
    if (!subject.skipped().empty())
      report_.skipped.push_back(subject.workload().name + ": " + subject.skipped());
    for (const Subject::Row& row : subject.rows()) {
      if (!subject.skipped().empty() || !row.failure.empty()) collector_.discard(row_name(subject, row.role));
    }
    for (const Subject::Row& row : subject.rows()) {
      collector_.relate(row_name(subject, row.role), row_name(subject, Role::floor));
    }
    for (const Subject::Row& row : subject.rows()) {
      if (row.failure.empty()) continue;
      report_.failures.push_back(row_name(subject, row.role) + ": " + row.failure);
      register_row(row_name(subject, row.role),
                   [&](benchmark::State& state) { state.SkipWithError(row.failure.c_str()); });
      collector_.run_registered();
    }
  }

  [[nodiscard]] std::map<std::string, std::string> context() const {
    const DeviceInfo& info = rig_.device.info();
    const bool on_cpu = info.identity.kind == DeviceKind::cpu;
    const int others = report_.conditions.other_processes;
    std::map<std::string, std::string> all = options_.context;
    all.insert({{kResultsVersionKey, std::to_string(kResultsVersion)},
                {"device", info.identity.name},
                {"architecture", info.identity.architecture},
                {"processors", std::to_string(info.processors)},
                {"driver", on_cpu ? "none" : describe_cuda_driver()},
                {"toolchain", info.identity.toolchain},
                {"commit", built_commit()},
                {"throttled", report_.conditions.throttled ? "yes" : "no"},
                {"other_processes",
                 others == 0 && report_.conditions.unknown ? "unknown" : std::to_string(others)}});
    return all;
  }

  const Rig& rig_;
  const BenchOptions& options_;
  Collector collector_;
  BenchReport report_;
  std::vector<std::string> names_;
  std::size_t matched_ = 0;
  std::string complaints_;
  Clock::time_point watched_;  // unset until something has run

  double jobs_;
  double jobs_done_ = 0;
};

}  // namespace

BenchReport bench(const Rig& rig, const std::vector<Job>& jobs, const BenchOptions& options) {
  if (std::ssize(jobs) * std::ssize(kRoleNames) * (options.flags.repetitions + std::int64_t{4}) >
      kMaxRepetitions) {
    throw InputError{
        {.field = "the run",
         .value = fmt::format("{} workloads of {} repetitions", jobs.size(), options.flags.repetitions),
         .expected =
             fmt::format("workloads x (repetitions + 4) of at most {}", kMaxRepetitions / kRoleNames.size()),
         .remedy = "Bench part of them at a time, with --only, into one folder."}};
  }
  const std::int64_t room = std::min(options.group_bytes, rig.device.free_bytes() / 2);
  Session session{rig, options, jobs.size()};
  for (auto job = jobs.begin(); job != jobs.end();) {
    std::deque<Subject> group;
    for (std::int64_t bytes = 0; job != jobs.end(); ++job) {
      bytes += Subject::bytes_for(job->workload.problem);
      if (bytes > room && !group.empty()) break;
      group.emplace_back(rig, *job);
    }
    session.run_group(group);
  }
  return session.finish();
}

}  // namespace ft
