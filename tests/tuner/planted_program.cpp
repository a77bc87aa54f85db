// firtune with a faulty family for each way in which a candidate can take a process down.

#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <thread>

#include "cli/commands.hpp"
#include "cli/output.hpp"
#include "kernels/catalog.hpp"
#include "operators/builtin.hpp"

namespace ft {
namespace {

using Task = decltype(CpuCall::task);

// The default rule's recipe, after `spoil`.
Family planted(const char* name, DeviceKind device, const std::function<void(Recipe&)>& spoil) {
  return {.name = name,
          .operators = {"upfirdn2d", "interpolate", "interpolate_backward"},
          .device = device,
          .space = [](const Problem&, const DeviceInfo&) { return Space{}; },
          .lower =
              [name, spoil](const Problem& problem, const Parameters&, const DeviceInfo& info) {
                static const Catalog sound{builtin_operators(), builtin_families(), builtin_sources()};
                Recipe recipe = sound.lower(sound.default_config(problem, info), problem, info);
                spoil(recipe);
                // Or it might count as the default's twin, and be left out.
                for (const char* letter = name; *letter != 0; ++letter)
                  recipe.constants.push_back(std::byte(*letter));
                return recipe;
              }};
}

Family on_cpu(const char* name, Task task) {
  return planted(name, DeviceKind::cpu, [task](Recipe& recipe) { recipe.launches = {{CpuCall{task, 1}}}; });
}

void hang_for_a_while(const KernelArguments& /*arguments*/, std::int64_t /*index*/) {
  print("hanging\n");
  std::this_thread::sleep_for(std::chrono::minutes{2});
}

void write_to_null(Recipe& recipe) {
  // No operator here has a second output, so that one is null.
  recipe.launches.back().arguments.back() = Binding::output(1);
}

// Right on finite float32 values, but any NaN in the input reaches the first output.
Family spreads_nan() {
  Family family = planted("spreads_nan", DeviceKind::cpu, [](Recipe&) {});
  family.lower = [sound = family.lower](const Problem& problem, const Parameters& values,
                                        const DeviceInfo& info) {
    const Task spread = [](const KernelArguments& arguments, std::int64_t) {
      for (std::int64_t i = 0; i < arguments.params<std::int64_t>(); ++i)
        *arguments.pointer<float>(1) += 0 * arguments.pointer<const float>(0)[i];
    };
    Recipe recipe = sound(problem, values, info);
    if (problem.input().is_dense(problem.layout()))
      recipe.launches.push_back(
          {CpuCall{spread, 1}, {Binding::input(), Binding::output()}, bytes_of(problem.input().elements())});
    return recipe;
  };
  return family;
}

Registry with_faults() {
  Registry registry;
  std::vector<Family>& families = registry.families;
  families.insert(
      families.end(),
      {planted("fault_access", DeviceKind::cpu, write_to_null),
       on_cpu("fault_abort", [](const KernelArguments&, std::int64_t) { std::abort(); }),
       on_cpu("fault_exit", [](const KernelArguments&, std::int64_t) { _exit(7); }),
       on_cpu("fault_killed", [](const KernelArguments&, std::int64_t) { std::raise(SIGKILL); }),
       planted("fault_memory", DeviceKind::cpu, [](Recipe& r) { r.workspace_bytes = std::int64_t{1} << 50; }),
       on_cpu("hang", hang_for_a_while), planted("fault_access", DeviceKind::cuda, write_to_null),
       planted("fault_compile", DeviceKind::cuda,
               [](Recipe& r) { std::get<GpuCall>(r.launches.back().call).kernel.file = "missing.cuh"; })});
  families.push_back(spreads_nan());
  return registry;
}

}  // namespace
}  // namespace ft

int main(int argc, char** argv) { return ft::run_command_line(argc, argv, ft::with_faults()); }
