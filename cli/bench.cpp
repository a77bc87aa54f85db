// firtune bench

#include "bench/bench.hpp"

#include <fmt/format.h>

#include "cli/benchmark_commands.hpp"
#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/outputs.hpp"
#include "cli/setup.hpp"
#include "reports/standings.hpp"

namespace ft {

Exit run_bench(const CommonArguments& common, const BenchArguments& arguments) {
  const std::string table = table_path(common);
  BenchOptions options{
      .flags = apply_benchmark_flags(arguments.benchmark_flags, tell),
      .context = {{"firtune_version", FIRTUNE_VERSION}, {"table", table.empty() ? "none" : table}}};
  if (!arguments.output.empty()) {
    std::vector<std::string> inputs{table};
    for (const std::string& source : common.workloads) {
      if (std::filesystem::exists(source)) inputs.push_back(source);
    }
    check_output(arguments.output, "--output", FileKind::results, inputs);
  }
  const Jobs jobs{common, arguments.config};
  Progress progress;
  options.progress = [&](const std::string& workload, double fraction) { progress.show(workload, fraction); };

  const BenchReport report = bench(jobs.rig, jobs.list, options);
  if (report.json.empty()) return kFine;
  if (!arguments.output.empty()) write_output(arguments.output, report.json);
  if (!options.flags.own_display) {
    print(standings_text(standings_of({parse_results(report.json, "the results")})));
    print(fmt::format("\nTimed on {}.{}\n", describe(jobs.device->info().identity),
                      arguments.output.empty() ? "" : fmt::format(" Wrote {}.", arguments.output)));
  }
  if (report.conditions.throttled) tell("the GPU was throttled during the run.");
  if (report.conditions.other_processes > 0)
    tell("another process was on the GPU, so compare will give no verdict.");
  if (report.conditions.unknown) tell("could not tell whether another process was on the GPU.");
  for (const std::string& skipped : report.skipped) tell("skipped " + skipped);
  for (const std::string& failure : report.failures) tell("FAILED " + failure);
  if (!report.failures.empty()) return kCheckFailed;
  return jobs.skipped > 0 || !report.skipped.empty() ? kNoVerdict : kFine;
}

}  // namespace ft
