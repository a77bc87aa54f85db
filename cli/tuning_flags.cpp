// The flags of the commands that make, check and read tables.

#include "cli/flags.hpp"

namespace ft {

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
  add_kernel_work(tune, common);
  actions[tune] = [&common, tuning] { return run_tune(common, *tuning); };

  const auto verifying = std::make_shared<VerifyArguments>();
  CLI::App* verify = add_command(app, "verify", "Check against the reference and any known answers", common);
  add_table(verify, common);
  CLI::Option* all =
      verify->add_flag("--all-candidates", verifying->all_candidates, "Check all that tune would sweep");
  verify->add_option("--config", verifying->config, "Check this, in place of what the selector picks")
      ->type_name("stock|default|FAMILY[:NAME=V,...]")
      ->excludes(all);
  add_kernel_work(verify, common);
  actions[verify] = [&common, verifying] { return run_verify(common, *verifying); };

  const auto as_json = std::make_shared<bool>();
  CLI::App* explain = add_command(app, "explain", "Say what the selector picks, and how it matched", common);
  add_table(explain, common);
  explain->add_flag("--json", *as_json, "Write JSON");
  actions[explain] = [&common, as_json] { return run_explain(common, *as_json); };

  CLI::App* info = app.add_subcommand("info", "Show the devices, driver, NVRTC, cache and table in use");
  add_table(info, common);
  actions[info] = [&common] { return run_info(common); };
}

}  // namespace ft
