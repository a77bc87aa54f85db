#include "selector/selector.hpp"

#include <fmt/format.h>

#include "core/files.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/range.hpp"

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

[[noreturn]] void refuse_shared_address(const char* output, const char* other) {
  throw InputError{{.field = output,
                    .value = fmt::format("the {}'s own address", other),
                    .expected = fmt::format("memory apart from the {}", other),
                    .remedy = "The operators do not work in place: allocate an output."}};
}

void check_pointer(const char* name, const void* pointer, int alignment) {
  if (pointer == nullptr || (reinterpret_cast<std::uintptr_t>(pointer) & (alignment - 1)) != 0) {
    refuse_pointer(name, pointer, alignment);
  }
}

}  // namespace

SelectedPlan::SelectedPlan(const Problem& problem, const Choice& choice, Device& device, Recipe recipe,
                           std::string table)
    : Plan{{.workspace_bytes = recipe.workspace_bytes, .label = to_string(choice.config)}},
      op{problem.op()},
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
  for (int i = 0; i < std::ssize(op.operands); ++i) {
    const std::optional<Tensor>& tensor = problem.operands()[i];
    if (!tensor || tensor->elements() == 0) continue;
    const Operand& operand = op.operands[i];
    used_.push_back({operand.name.c_str(), operand.written, operand.written ? i - op.input_count() : i,
                     tensor->alignment});
  }
}

void SelectedPlan::run(const RunArguments& arguments) const {
  const auto address = [&](const Used& used) {
    return used.written ? arguments.outputs[used.index] : arguments.inputs[used.index];
  };
  for (auto used = used_.begin(); used != used_.end(); ++used) {
    check_pointer(used->name, address(*used), used->alignment);
    for (auto other = used_.begin(); used->written && other != used; ++other) {
      if (address(*other) == address(*used)) refuse_shared_address(used->name, other->name);
    }
  }
  if (workspace_bytes() > 0) check_pointer("workspace", arguments.workspace, kFullAlignment);
  const Range range{range_name_};
  plan_->run(arguments);
}

Selector::Selector(const Catalog& catalog, Table table, DeviceOptions options, std::string table_name)
    : catalog_{catalog},
      options_{std::move(options)},
      table_name_{std::move(table_name)},
      lookup_{catalog, std::move(table), options_.warn} {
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
  const std::string table = choice.entry == nullptr ? "" : table_name_;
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

Table load_table(const std::string& path, const Operators& operators) {
  return path.empty() ? Table{} : parse_table(read_file(path), path, operators);
}

}  // namespace ft
