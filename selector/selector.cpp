#include "selector/selector.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/range.hpp"
#include "selector/builtin_table.hpp"

namespace ft {
namespace {

[[noreturn]] void refuse_pointer(const char* name, const void* pointer, int alignment) {
  throw InputError{{.field = name,
                    .value = pointer == nullptr ? "null" : fmt::format("at {}", pointer),
                    .expected = fmt::format("an address that is a multiple of {}", alignment),
                    .remedy = pointer == nullptr
                                  ? "This plan uses it: pass memory of the plan's device."
                                  : "Align it; for a tensor, or plan with the alignment it has."}};
}

void check_pointer(const char* name, const void* pointer, int alignment) {
  if (alignment == 0) return;
  if (pointer == nullptr || (reinterpret_cast<std::uintptr_t>(pointer) & (alignment - 1)) != 0) {
    refuse_pointer(name, pointer, alignment);
  }
}

}  // namespace

SelectedPlan::SelectedPlan(const Problem& problem, const Choice& choice, Device& device, Recipe recipe,
                           std::string table)
    : Plan{{.workspace_bytes = recipe.workspace_bytes, .label = to_string(choice.config)}},
      config{label()},
      table{std::move(table)},
      match{choice.match},
      checked{choice.checked},
      footprint{std::ssize(recipe.constants) * (device.info().identity.kind == DeviceKind::cuda ? 2 : 1) +
                2048 * (std::ssize(recipe.launches) + 1)},
      range_name_{range_name("run", problem, config)} {
  const Range range{range_name("load", problem, config)};
  plan_ = device.load(std::move(recipe));
  if (problem.empty()) return;
  needed_ = {.input = problem.input.alignment,
             .filter = problem.filter_taps() > 0 ? size_of(problem.filter_type()) : 0,
             .output = problem.output.alignment,
             .workspace = workspace_bytes() > 0 ? kFullAlignment : 0};
}

void SelectedPlan::run(const RunArguments& arguments) const {
  check_pointer("input", arguments.input, needed_.input);
  check_pointer("filter", arguments.filter, needed_.filter);
  check_pointer("output", arguments.output, needed_.output);
  check_pointer("workspace", arguments.workspace, needed_.workspace);
  if (needed_.output != 0 && arguments.output == arguments.input) {
    throw InputError{{.field = "output",
                      .value = "the input's own address",
                      .expected = "memory apart from the input",
                      .remedy = "The operators do not work in place: allocate an output."}};
  }
  const Range range{range_name_};
  plan_->run(arguments);
}

Selector::Selector(const Catalog& catalog, Table table, DeviceOptions options, std::string table_name)
    : catalog_{catalog},
      options_{std::move(options)},
      table_name_{std::move(table_name)},
      lookup_{catalog, std::move(table), options_.warn, builtin_table_for} {
  options_.sources = catalog.sources();
}

std::shared_ptr<const SelectedPlan> Selector::plan(const Problem& problem, int device,
                                                   const PlanOptions& options) {
  return plan(problem, open(device, device == kCpu ? options.threads : 0), options);
}

std::shared_ptr<const SelectedPlan> Selector::plan(const Problem& problem, Device& device,
                                                   const PlanOptions& options) const {
  Choice choice = lookup_.choose(problem, device.info(), options.allow_nondeterministic);
  if (options.strict && !choice.checked)
    choice = lookup_.nearest_checked(problem, device.info(), options.allow_nondeterministic).value_or(choice);
  if (options.strict && !choice.checked && !problem.empty()) {
    throw NotChecked{
        fmt::format("strict: the kernel for {} of {} (match: {}) has not been checked on {}.\n"
                    "  Tune this problem on this device, or plan without strict.",
                    problem.class_label(), to_string(problem.shape()), name_of(choice.match),
                    device.info().identity.architecture)};
  }
  const std::string table = choice.entry == nullptr ? "" : choice.from_fallback ? "built-in" : table_name_;
  return std::make_shared<SelectedPlan>(problem, choice, device,
                                        catalog_.lower(choice.config, problem, device.info()), table);
}

Device& Selector::open(int device, int threads) {
  std::unique_lock lock{mutex_};
  std::unique_ptr<Device>& opened = devices_[{device, threads}];
  if (opened) return *opened;
  lock.unlock();  // a fork does not wait while a GPU opens
  DeviceOptions options = options_;
  options.threads = threads;
  std::unique_ptr<Device> made = open_device(device, options);
  lock.lock();
  if (!opened) opened = std::move(made);
  const bool first_use = seen_.insert(device).second;
  lock.unlock();

  const DeviceIdentity& identity = opened->info().identity;
  if (first_use && !table_name_.empty() && !lookup_.has_entries_for(identity)) {
    options_.warn(fmt::format("the table {} has nothing for {} ({}). Run `firtune tune` with --device {}.",
                              table_name_, identity.name, identity.architecture,
                              device == kCpu ? "cpu" : fmt::format("cuda:{}", device)));
  }
  return *opened;
}

std::unique_ptr<Device> open_device(int device, const DeviceOptions& options) {
  if (device == kCpu) return std::make_unique<CpuDevice>(options.threads);
  return open_cuda_device(device, options);
}

Table load_table(const std::string& path) {
  return path.empty() ? Table{} : parse_table(read_file(path), path);
}

}  // namespace ft
