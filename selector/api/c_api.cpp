// The functions of firtune.h that serve every operator.

#include <firtune/firtune.h>
#include <fmt/format.h>

#include <cstdio>

#include "selector/api/calls.hpp"
#include "selector/builtin_table.hpp"

namespace ft {
namespace {

// Empty where there is no table.
std::string table_name(const firtune_selector_options& options) {
  if (options.table_path != nullptr && options.table_text != nullptr) {
    throw InputError{{.field = "table_text",
                      .value = "given beside table_path",
                      .expected = "one of the two",
                      .remedy = "Set the other to NULL."}};
  }
  if (options.table_text != nullptr) return "table_text";
  if (options.table_path != nullptr) return options.table_path;
  return options.ignore_environment != 0 ? "" : environment("FIRTUNE_TABLE");
}

DeviceOptions device_options_from(const firtune_selector_options& options) {
  DeviceOptions result{.cache_dir = options.cache_dir == nullptr ? "" : options.cache_dir};
  result.warn = [log = options.log, context = options.log_context](const std::string& message) {
    const MayFork may_fork;  // the log may need a lock that the forking thread holds, such as Python's
    if (log != nullptr) return log(context, message.c_str());
    std::fprintf(stderr, "firtune: %s\n", message.c_str());
  };
  if (options.ignore_environment == 0) result.read_environment();
  return result;
}

}  // namespace
}  // namespace ft

using namespace ft;  // NOLINT(google-build-using-namespace): these must stand outside it

const char* firtune_version() { return FIRTUNE_VERSION; }

const char* firtune_last_error() { return last_error.c_str(); }

firtune_status firtune_selector_create(const firtune_selector_options* options, firtune_selector** selector) {
  return guarded([&] {
    required(selector, "selector") = nullptr;
    const NoFork no_fork;
    const auto given = options == nullptr ? firtune_selector_options{} : read_struct(options, "options");
    check_range("plan_cache_bytes", given.plan_cache_bytes, 0, INT64_MAX, "Use 0 for the default, 16 MiB.");
    const DeviceOptions device_options = device_options_from(given);
    const std::string record = given.ignore_environment != 0 ? "" : environment("FIRTUNE_RECORD");
    const std::string name = table_name(given);
    Table table = given.table_text != nullptr ? parse_table(given.table_text, name) : load_table(name);
    *selector =
        new firtune_selector{{builtin_catalog(), std::move(table), device_options, name},
                             PlanCache{given.plan_cache_bytes == 0 ? 16 << 20 : given.plan_cache_bytes},
                             record.empty() ? nullptr : &Recorder::of(record),
                             device_options.warn};
  });
}

void firtune_selector_destroy(firtune_selector* selector) {
  if (selector != nullptr && selector->recorder != nullptr) selector->recorder->write(selector->warn);
  delete selector;
}

firtune_status firtune_plan_describe(const firtune_plan* plan, firtune_plan_info* info) {
  return guarded([&] {
    const SelectedPlan& selected = *required(plan, "plan").plan;
    write_struct({.workspace_bytes = selected.workspace_bytes(),
                  .config = selected.config.c_str(),
                  .match = static_cast<std::int32_t>(selected.match),
                  .checked = selected.checked ? 1 : 0,
                  .table = selected.table.empty() ? nullptr : selected.table.c_str()},
                 info, "info");
  });
}

firtune_status firtune_plan_run(const firtune_plan* plan, const firtune_run_arguments* arguments) {
  return guarded([&] {
    const firtune_run_arguments a = read_struct(arguments, "arguments");
    required(plan, "plan").plan->run({a.input, a.filter, a.output, a.workspace, a.stream});
    if (plan->runs != nullptr) plan->runs->fetch_add(1, std::memory_order_relaxed);
  });
}

void firtune_plan_release(firtune_plan* plan) { delete plan; }
