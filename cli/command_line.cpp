// The commands' flags. Only this file includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include <filesystem>
#include <functional>
#include <map>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "core/errors.hpp"

namespace ft {
namespace {

// What to do for each command, once its flags are parsed.
using Actions = std::map<const CLI::App*, std::function<Exit()>>;

CLI::App* add_command(CLI::App& app, const char* name, const char* about, CommonArguments& common) {
  CLI::App* command = app.add_subcommand(name, about);
  command->add_option("WORKLOADS", common.workloads, "Workload files, or names of bundled suites")
      ->required();
  command->add_option("--only", common.only, "Take the workloads whose name matches; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command->add_option("--device", common.device, "Default: the GPU if there is one")
      ->type_name("cpu|cuda[:N]");
  command->add_option("--threads", common.threads, "Of the CPU; default: all that the process may use")
      ->type_name("N")
      ->check(CLI::Range(1, 4096));
  command->add_flag("--allow-nondeterministic", common.allow_nondeterministic,
                    "Let kernels whose bits differ between runs be chosen");
  return command;
}

void add_table(CLI::App* command, CommonArguments& common) {
  command->add_option("--table", common.table, "The dispatch table; default: FIRTUNE_TABLE")
      ->type_name("FILE");
}

void add_kernel_flags(CLI::App* command, CommonArguments& common) {
  command->add_option("--kernel-dir", common.kernel_dir, "Read .cuh files from this copy of kernels/")
      ->type_name("DIR");
  command->add_option("--dump", common.dump_dir, "Write each kernel's source and cubin here")
      ->type_name("DIR");
}

void add_tuning_commands(CLI::App& app, CommonArguments& common, Actions& actions) {
  const auto tuning = std::make_shared<TuneArguments>();
  CLI::App* tune = add_command(app, "tune", "Sweep, check and time candidates, and write the table", common);
  tune->add_option("-o,--output", tuning->output, "The table; it keeps its other entries")
      ->type_name("TABLE")
      ->required();
  tune->add_option("--budget", tuning->budget, "Cut the sweeps short to end in about this time")
      ->type_name("SECONDS");
  tune->add_option("--family", tuning->family, "Sweep only these families")->type_name("GLOB");
  tune->add_option("--set", tuning->set, "Sweep only these values of a tunable; may be repeated")
      ->type_name("NAME=V,V")
      ->allow_extra_args(false);
  tune->add_option("--search", tuning->search, "How candidates are chosen")
      ->type_name("default|exhaustive|random");
  tune->add_option("--seed", tuning->seed, "For --search random; default 0")->type_name("N");
  tune->add_option("--shard", tuning->shard, "Tune part I, from 0, of N even parts")->type_name("I/N");
  tune->add_option("--timeout", tuning->timeout,
                   "A candidate hangs after this; default 60, or 600 on the CPU")
      ->type_name("SECONDS");
  tune->add_flag("--thin", tuning->thin, "Keep to the few configurations that serve each class within 3%")
      ->excludes("--budget", "--shard");
  add_kernel_flags(tune, common);
  actions[tune] = [&common, tuning] { return run_tune(common, *tuning); };

  const auto verifying = std::make_shared<VerifyArguments>();
  CLI::App* verify = add_command(app, "verify", "Check against the reference and any known answers", common);
  add_table(verify, common);
  CLI::Option* all =
      verify->add_flag("--all-candidates", verifying->all_candidates, "Check all that tune would sweep");
  CLI::Option* config =
      verify->add_option("--config", verifying->config, "Check this, in place of what the selector picks")
          ->type_name("stock|default|FAMILY[:NAME=V,...]")
          ->excludes(all);
  add_kernel_flags(verify, common);
  verify
      ->add_flag("--refresh", verifying->refresh,
                 "Recheck and restamp the table's entries; all, without WORKLOADS")
      ->excludes(all, config);
  verify->get_option("WORKLOADS")->required(false);
  actions[verify] = [&common, verifying] {
    return verifying->refresh ? run_refresh(common) : run_verify(common, *verifying);
  };

  const auto merging = std::make_shared<MergeArguments>();
  CLI::App* merge = app.add_subcommand("merge", "Join the tables of shards and devices");
  merge->add_option("TABLES", merging->tables, "The tables to join")->required();
  merge->add_option("-o,--output", merging->output, "The result; it keeps its other entries")
      ->type_name("TABLE")
      ->required();
  merge->add_option("--prefer", merging->prefer, "Which entry stays where two are for one problem and device")
      ->type_name("faster|last");
  actions[merge] = [&common, merging] { return run_merge(common, *merging); };

  const auto as_json = std::make_shared<bool>();
  CLI::App* explain = add_command(app, "explain", "Say what the selector picks, and how it matched", common);
  add_table(explain, common);
  explain->add_flag("--json", *as_json, "Write JSON");
  actions[explain] = [&common, as_json] { return run_explain(common, *as_json); };

  const auto compiling = std::make_shared<PrecompileArguments>();
  CLI::App* precompile =
      add_command(app, "precompile", "Fill a compile cache for a machine that has no NVRTC", common);
  precompile->remove_option(precompile->get_option("--device"));
  add_table(precompile, common);
  precompile->add_option("--arch", compiling->architecture, "The architecture of that machine's GPU")
      ->type_name("sm_XX")
      ->required();
  precompile->add_option("-o,--output", compiling->output, "The cache; it keeps its other kernels")
      ->type_name("DIR")
      ->required();
  actions[precompile] = [&common, compiling] { return run_precompile(common, *compiling); };

  CLI::App* info = app.add_subcommand("info", "Show the devices, driver, NVRTC, cache and table in use");
  add_table(info, common);
  actions[info] = [&common] { return run_info(common); };

  CLI::App* schema = app.add_subcommand("schema", "Print the JSON Schema of dispatch tables");
  actions[schema] = [&common] { return run_schema(common.registry.operators); };

  CLI::App* worker = app.add_subcommand("worker")->group("");  // internal, so hidden from the help
  worker->add_option("--device", common.device);
  worker->add_option("--threads", common.threads);
  add_kernel_flags(worker, common);
  actions[worker] = [&common] { return run_worker(common); };
}

void add_config(CLI::App* command, std::string& config) {
  command->add_option("--config", config, "Run this, in place of what the selector picks")
      ->type_name("stock|default|FAMILY[:NAME=V,...]");
}

void add_benchmark_commands(CLI::App& app, CommonArguments& common, Actions& actions) {
  const auto benching = std::make_shared<BenchArguments>();
  CLI::App* bench = add_command(app, "bench", "Check and time with Google Benchmark", common);
  add_table(bench, common);
  bench->add_option("-o,--output,--benchmark_out", benching->output, "Write Google Benchmark's JSON here")
      ->type_name("RESULTS");
  add_config(bench, benching->config);
  add_kernel_flags(bench, common);
  bench->allow_extras();
  bench->footer("Takes Google Benchmark's flags too, such as --benchmark_repetitions=30.");
  actions[bench] = [&common, benching, bench] {
    benching->benchmark_flags = bench->remaining();
    return run_bench(common, *benching);
  };

  const auto comparing = std::make_shared<CompareArguments>();
  CLI::App* compare = app.add_subcommand("compare", "Judge new results against old: the regression gate");
  compare->add_option("BASE", comparing->base, "A result file, or a folder of them")->required();
  compare->add_option("NEW", comparing->changed, "The same, after the change")->required();
  compare->add_option("--threshold", comparing->threshold, "The least change that counts; default: 5%")
      ->type_name("PERCENT");
  compare->add_option("--allow", comparing->allow, "Accept these benchmarks as they are; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  compare->add_option("--markdown", comparing->markdown, "Write Markdown for a pull request")
      ->type_name("FILE");
  compare->add_option("--junit", comparing->junit, "Write JUnit XML")->type_name("FILE");
  actions[compare] = [comparing] { return run_compare(*comparing); };

  const auto reporting = std::make_shared<ReportArguments>();
  CLI::App* report = app.add_subcommand("report", "Draw tables, journals and results on one HTML page");
  report->add_option("FILES", reporting->files, "Tables, journals, and results with the oldest first")
      ->required();
  report->add_option("-o,--output", reporting->output, "The page; or NAME.svg, for one chart of peers")
      ->type_name("PAGE")
      ->required();
  actions[report] = [&common, reporting] { return run_report(common.registry.operators, *reporting); };

  const auto profiling = std::make_shared<ProfileArguments>();
  CLI::App* profile = add_command(app, "profile", "Run inside NVTX ranges, for Nsight", common);
  add_table(profile, common);
  add_config(profile, profiling->config);
  profile->add_option("--launches", profiling->launches, "Calls per workload; default: 10")
      ->check(CLI::Range(1, 1'000'000));
  add_kernel_flags(profile, common);
  actions[profile] = [&common, profiling] { return run_profile(common, *profiling); };

  const auto saving = std::make_shared<SaveArguments>();
  CLI::App* save = app.add_subcommand("save")->group("");  // internal, so hidden from the help
  save->add_option("INPUTS", saving->inputs);
  save->add_option("--output", saving->output);
  save->add_flag("--check", saving->check_only);
  actions[save] = [saving] { return run_save(*saving); };
}

int run(int argc, char** argv, CommonArguments& common) {
  CLI::App app{"Tunes, checks and selects image-resampling kernels.", "firtune"};
  app.set_version_flag("--version", "firtune " FIRTUNE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 fine; 1 a check failed; 2 bad input or usage, or lost output; 3 no verdict.");
  Actions actions;
  add_tuning_commands(app, common, actions);
  add_benchmark_commands(app, common, actions);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kSuccess : kBadInput;
  }
  if (!app.get_subcommands().empty()) return actions.at(app.get_subcommands().front())();
  std::cerr << app.help();
  return kBadInput;
}

int fail(Exit status, const std::exception& error) {
  print_message(error.what());
  return status;
}

int status_of(int argc, char** argv, CommonArguments& common) try {
  return run(argc, argv, common);
} catch (const InputError& error) {
  return fail(kBadInput, error);
} catch (const std::filesystem::filesystem_error& error) {
  return fail(kBadInput, error);
} catch (const DeviceError& error) {
  return fail(kCheckFailed, error);
} catch (const std::exception& error) {
  return fail(kNoVerdict, error);
}

}  // namespace

int run_command_line(int argc, char** argv, Registry registry) {
  guard_streams();
  CommonArguments common{.registry = std::move(registry)};
  const int status = status_of(argc, argv, common);
  return output_arrived() || status == kCheckFailed ? status : kBadInput;
}

}  // namespace ft
