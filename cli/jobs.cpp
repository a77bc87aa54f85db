#include "cli/jobs.hpp"

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/settings.hpp"
#include "cli/setup.hpp"

namespace ft {

Jobs::Jobs(const CommonArguments& common, const std::string& config)
    : workloads{load_workloads(common)},
      catalog{make_catalog(common)},
      selector{catalog, load_table(table_path(common)), device_options(common, catalog)},
      device{open_chosen_device(common, catalog)},
      rig{catalog, selector, *device, {.allow_nondeterministic = common.allow_nondeterministic}} {
  const std::vector<Resolved> named = config.empty()
                                          ? std::vector<Resolved>(workloads.size())
                                          : resolve_config(config, workloads, catalog, device->info());
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    if (workloads[i].problem.empty()) {
      tell(workloads[i].name + " is empty, so there is nothing to run.");
    } else if (!config.empty() && !named[i].config) {
      tell(fmt::format("skipped {}: {} does not apply: {}", workloads[i].name, config, named[i].refusal));
      ++skipped;
    } else {
      list.push_back({workloads[i], named[i].config});
    }
  }
  if (list.empty()) {
    throw InputError{{.field = "WORKLOADS",
                      .value = "without anything to run",
                      .expected = "a workload with a batch of 1 or more",
                      .remedy = "Add one, or widen --only."}};
  }
}

}  // namespace ft
