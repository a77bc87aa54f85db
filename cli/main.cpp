// The firtune program: arguments in, exit status out.

#include <CLI/CLI.hpp>

#include <filesystem>

#include "cli/commands.hpp"
#include "cli/console.hpp"
#include "core/errors.hpp"

namespace ft {
namespace {

CLI::App* add_command(CLI::App& app, const char* name, const char* about, CommonArguments& common) {
  CLI::App* command = app.add_subcommand(name, about);
  command->add_option("WORKLOADS", common.workloads, "Workload files, or names of bundled suites")
      ->required();
  command->add_option("--only", common.only, "Take the workloads whose name matches; may be repeated")
      ->type_name("GLOB")
      ->allow_extra_args(false);
  command->add_option("--device", common.device, "Default: the GPU if there is one")
      ->type_name("cpu|cuda[:N]");
  command->add_flag("--allow-nondeterministic", common.allow_nondeterministic,
                    "Let kernels whose bits differ between runs be chosen");
  return command;
}

void add_table(CLI::App* command, CommonArguments& common) {
  command->add_option("--table", common.table, "The dispatch table; default: FIRTUNE_TABLE")
      ->type_name("FILE");
}

void add_kernel_work(CLI::App* command, CommonArguments& common) {
  command->add_option("--kernel-dir", common.kernel_dir, "Read .cuh files from this copy of kernels/")
      ->type_name("DIR");
  command->add_option("--dump", common.dump_dir, "Write each kernel's source and cubin here")
      ->type_name("DIR");
}

int run(int argc, char** argv) {
  CLI::App app{"Tunes, checks and selects image-resampling kernels.", "firtune"};
  app.set_version_flag("--version", "firtune " FIRTUNE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 fine; 1 a check failed; 2 bad input or usage; 3 no verdict.");
  CommonArguments common;

  TuneArguments tuning;
  CLI::App* tune = add_command(app, "tune", "Sweep, check and time candidates, and write the table", common);
  tune->add_option("-o,--output", tuning.output, "The table; it keeps its other entries")
      ->type_name("TABLE")
      ->required();
  tune->add_option("--budget", tuning.budget, "Cut the sweeps short to end in about this time")
      ->type_name("SECONDS");
  tune->add_option("--family", tuning.family, "Sweep only these families")->type_name("GLOB");
  tune->add_option("--set", tuning.set, "Sweep only these values of a tunable; may be repeated")
      ->type_name("NAME=V,V")
      ->allow_extra_args(false);
  add_kernel_work(tune, common);

  VerifyArguments verifying;
  CLI::App* verify = add_command(app, "verify", "Check against the reference and any known answers", common);
  add_table(verify, common);
  CLI::Option* all =
      verify->add_flag("--all-candidates", verifying.all_candidates, "Check all that tune would sweep");
  verify->add_option("--config", verifying.config, "Check this, in place of what the selector picks")
      ->type_name("stock|default|FAMILY[:NAME=V,...]")
      ->excludes(all);
  add_kernel_work(verify, common);

  bool as_json = false;
  CLI::App* explain = add_command(app, "explain", "Say what the selector picks, and how it matched", common);
  add_table(explain, common);
  explain->add_flag("--json", as_json, "Write JSON");

  CLI::App* info = app.add_subcommand("info", "Show the devices, driver, NVRTC, cache and table in use");
  add_table(info, common);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  if (*tune) return run_tune(common, tuning);
  if (*verify) return run_verify(common, verifying);
  if (*explain) return run_explain(common, as_json);
  if (*info) return run_info(common);
  std::cerr << app.help();
  return kBadInput;
}

int fail(Exit status, const std::exception& error) {
  tell(error.what());
  return status;
}

}  // namespace
}  // namespace ft

int main(int argc, char** argv) try { return ft::run(argc, argv); } catch (const ft::InputError& error) {
  return ft::fail(ft::kBadInput, error);
} catch (const std::filesystem::filesystem_error& error) {
  return ft::fail(ft::kBadInput, error);
} catch (const ft::DeviceError& error) {
  return ft::fail(ft::kCheckFailed, error);
} catch (const std::exception& error) {
  return ft::fail(ft::kNoVerdict, error);
}
