// firtune profile

#include "bench/profile.hpp"

#include <fmt/format.h>

#include <filesystem>

#include "cli/benchmark_commands.hpp"
#include "cli/console.hpp"
#include "cli/jobs.hpp"
#include "cli/setup.hpp"

namespace ft {
namespace {

// The command line that repeats this run.
std::string again(const CommonArguments& common, const ProfileArguments& arguments) {
  std::vector<std::string> words{std::filesystem::read_symlink("/proc/self/exe"), "profile"};
  words.insert(words.end(), common.workloads.begin(), common.workloads.end());
  const auto add = [&](const std::string& flag, const std::string& value) {
    if (!value.empty()) words.push_back(flag + "=" + value);
  };
  for (const std::string& glob : common.only) add("--only", glob);
  add("--device", common.device);
  add("--table", table_path(common));
  add("--config", arguments.config);
  add("--kernel-dir", common.kernel_dir);
  add("--dump", common.dump_dir);
  add("--launches", std::to_string(arguments.launches));
  if (common.threads > 0) add("--threads", std::to_string(common.threads));
  if (common.allow_nondeterministic) words.emplace_back("--allow-nondeterministic");
  return shell_line(words);
}

// Kernels are compiled from memory, so --dump puts their sources where ncu can find them.
std::string ncu_command(CommonArguments common, const std::string& config, const std::string& workload) {
  common.only = {workload};
  if (common.dump_dir.empty()) common.dump_dir = "firtune-sources";
  return fmt::format(
      "{} && {} {}", shell_line({"mkdir", "-p", common.dump_dir}),
      shell_line({"ncu", "--nvtx", "--nvtx-include", ncu_filter(workload), "--clock-control", "none", "--set",
                  "full", "--import-source", "yes", "--source-folders", common.dump_dir, "-o", "firtune-%i"}),
      again(common, {config, 1}));
}

}  // namespace

Exit run_profile(const CommonArguments& common, const ProfileArguments& arguments) {
  const Jobs jobs{common, arguments.config};
  const bool on_gpu = jobs.device->info().identity.kind == DeviceKind::cuda;
  int skipped = jobs.skipped;
  for (const Job& job : jobs.list) {
    const std::string& name = job.workload.name;
    try {
      print(
          fmt::format("{}: {} x {}\n", name, arguments.launches, profile(jobs.rig, job, arguments.launches)));
      if (on_gpu) print(fmt::format("  {}\n", ncu_command(common, arguments.config, name)));
    } catch (const OutOfMemory& error) {
      tell(fmt::format("skipped {}: {}", name, error.what()));
      ++skipped;
    }
  }
  print(fmt::format("\nFor a timeline of this run on {}:\n  nsys profile --trace={} {}\n",
                    describe(jobs.device->info().identity), on_gpu ? "cuda,nvtx" : "nvtx",
                    again(common, arguments)));
  if (!on_gpu) print("ncu profiles GPU kernels alone; on a GPU, its command is printed for each workload.\n");
  return skipped > 0 ? kNoVerdict : kFine;
}

}  // namespace ft
