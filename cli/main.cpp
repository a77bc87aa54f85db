// The firtune program: arguments in, exit status out.

#include <filesystem>

#include "cli/console.hpp"
#include "cli/flags.hpp"
#include "core/errors.hpp"

namespace ft {
namespace {

int run(int argc, char** argv) {
  CLI::App app{"Tunes, checks and selects image-resampling kernels.", "firtune"};
  app.set_version_flag("--version", "firtune " FIRTUNE_VERSION);
  app.require_subcommand(0, 1);
  app.footer("Exit status: 0 fine; 1 a check failed; 2 bad input or usage, or lost output; 3 no verdict.");
  CommonArguments common;
  Actions actions;
  add_tuning_commands(app, common, actions);
  add_benchmark_commands(app, common, actions);

  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? kFine : kBadInput;
  }
  if (!app.get_subcommands().empty()) return actions.at(app.get_subcommands().front())();
  std::cerr << app.help();
  return kBadInput;
}

int fail(Exit status, const std::exception& error) {
  tell(error.what());
  return status;
}

int status_of(int argc, char** argv) try { return run(argc, argv); } catch (const InputError& error) {
  return fail(kBadInput, error);
} catch (const std::filesystem::filesystem_error& error) {
  return fail(kBadInput, error);
} catch (const DeviceError& error) {
  return fail(kCheckFailed, error);
} catch (const std::exception& error) {
  return fail(kNoVerdict, error);
}

}  // namespace
}  // namespace ft

int main(int argc, char** argv) {
  ft::guard_streams();
  const int status = ft::status_of(argc, argv);
  return ft::output_arrived() || status == ft::kCheckFailed ? status : ft::kBadInput;
}
