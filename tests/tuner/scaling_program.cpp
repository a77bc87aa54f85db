// How time and memory grow with the number of workloads: firtune_scaling [COUNT...]
//
// Each step runs in a process of its own, which reports its processor time and its peak of added memory.
// All workloads are of one class, the hardest case for a lookup.

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <ctime>

#include "device/cpu/cpu_device.hpp"
#include "operators/builtin.hpp"
#include "selector/selector.hpp"
#include "tests/support/problems.hpp"
#include "tests/support/system.hpp"
#include "tuner/journal_evaluator.hpp"
#include "tuner/shards.hpp"

namespace ft {
namespace {

struct Instant final : Evaluator {
  Outcome evaluate(const Trial& /*trial*/) override { return {.time_us = 1, .error = 0.5}; }
};

void in_child(const std::function<void()>& work) {
  std::fflush(stdout);
  if (fork() == 0) {
    work();
    std::fflush(stdout);
    _exit(0);
  }
  int status = 1;
  wait(&status);
  if (status != 0) throw std::runtime_error{"a step failed"};
}

void measure(const char* step, int count, const std::function<void()>& work) {
  const auto peak_mib = [] {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return static_cast<double>(usage.ru_maxrss) / 1024;
  };
  in_child([&] {
    const double before = peak_mib();
    work();
    fmt::print("{:<8} {:>7} workloads {:>8.3f} s {:>7.1f} MiB\n", step, count,
               static_cast<double>(std::clock()) / CLOCKS_PER_SEC, peak_mib() - before);
  });
}

void measure_all(int count) {
  const Catalog catalog{builtin_operators(), builtin_families(), builtin_sources()};
  const DeviceInfo cpu = CpuDevice{1}.info();
  const Warn warn = [](const std::string&) {};
  const ScratchDir dir;
  const Upfirdn2d op =
      problem_from("'op':'upfirdn2d','shape':[1,1,8,8],'filter_shape':[4,4]").as<Upfirdn2d>();
  const auto problem = [&](int i, int channels) {
    return Problem::dense(op, DType::float32, {1, channels, 8 + i % 97 * 5, 8 + i / 97 * 3}, Layout::nchw);
  };
  const Config config = catalog.default_config(problem(0, 3), cpu);
  const auto merged = [&] {
    TableUnion all{Prefer::neither, catalog};
    for (int i = 0; i < 4; ++i) all.add(load_table(dir / std::to_string(i), builtin_operators()), "shard");
    return all.table();
  };

  in_child([&] {
    std::vector<Workload> workloads;
    for (int i = 0; i < count; ++i) workloads.push_back({std::to_string(i), problem(i, 3)});
    dir.write("workloads", to_text(workloads));
    for (int i = 0; i < 4; ++i) {
      DeviceTable shard{cpu.identity, {}};
      for (const Workload& w : take_shard(workloads, {i, 4}))
        shard.entries.push_back({w.name, w.problem, config});
      dir.write(std::to_string(i), to_text(Table{{shard}}));
    }
  });
  measure("read", count, [&] {
    take_shard(parse_workloads(read_file(dir / "workloads"), "", builtin_operators()), {0, 4});
  });
  measure("journal", count, [&] {
    Instant instant;
    for (int run = 0; run < 2; ++run) {  // write, then resume
      JournalEvaluator evaluator{instant, catalog, cpu, dir / "journal", warn};
      for (int i = 0; i < count; ++i) evaluator.evaluate({problem(i, 3), config});
    }
  });
  measure("merge", count, [&] { dir.write("table", to_text(merged())); });
  measure("lookup", count, [&] {
    const Lookup lookup{catalog, load_table(dir / "table", builtin_operators()), warn};
    for (int i = 0; i < count; ++i) {
      if (lookup.choose(problem(i, 3), cpu, false).match != Match::exact ||
          lookup.choose(problem(i, 4), cpu, false).match != Match::nearest) {
        _exit(1);
      }
    }
  });
}

}  // namespace
}  // namespace ft

int main(int argc, char** argv) {
  std::vector<std::string> counts{argv + 1, argv + argc};
  if (counts.empty()) counts = {"1000", "10000"};
  for (const std::string& count : counts) ft::measure_all(std::stoi(count));
}
