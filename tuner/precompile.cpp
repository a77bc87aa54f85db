#include "tuner/precompile.hpp"

#include <algorithm>
#include <set>

#include "selector/coverage.hpp"

namespace ft {
namespace {

// A choice depends on the card's model and on its number of multiprocessors, which the architecture does
// not fix. So this lists each model in the table and one unknown model, each with every possible number.
std::vector<DeviceInfo> all_cards(const Architecture& architecture, const Table& table) {
  std::set<std::string> models{""};
  for (const DeviceTable& section : table.devices) {
    if (section.device.architecture == architecture.name()) models.insert(section.device.name);
  }
  std::vector<DeviceInfo> cards;
  for (const std::string& model : models) {
    for (DeviceInfo& card : all_cards_of(architecture.capability, model)) cards.push_back(std::move(card));
  }
  return cards;
}

}  // namespace

std::vector<GpuKernel> kernels_to_precompile(const std::vector<Workload>& workloads, const Catalog& catalog,
                                             const Table& table, const Architecture& architecture,
                                             bool allow_nondeterministic, const Warn& warn) {
  const Lookup tuned{catalog, table, warn};
  const std::vector<DeviceInfo> cards = all_cards(architecture, table);
  KernelSet kernels;
  std::set<std::string> classes;
  for (const Workload& workload : workloads) {
    const Problem& problem = workload.problem;
    classes.insert(problem.class_label());
    for (const DeviceInfo& card : cards) {
      // A program that may take nondeterministic kernels may also plan without them.
      std::vector<Config> configs{catalog.default_config(problem, card)};
      for (const bool nondeterministic : std::set{false, allow_nondeterministic})
        configs.push_back(tuned.choose_config(problem, card, nondeterministic));
      configs.erase(std::unique(configs.begin(), configs.end()), configs.end());
      for (const Config& config : configs) add_kernels(catalog.lower(config, problem, card), kernels);
    }
  }
  for (const DeviceTable& section : table.devices) {
    for (const TableEntry& entry : section.entries) {
      if (section.device.kind != DeviceKind::cuda || !classes.contains(entry.problem.class_label())) continue;
      const DeviceInfo& card = cards.back();
      if (catalog.why_cannot_run(entry.config, entry.problem, card)) continue;
      if (allow_nondeterministic ||
          catalog.find(entry.config.family, entry.problem, DeviceKind::cuda)->deterministic)
        add_kernels(catalog.lower(entry.config, entry.problem, card), kernels);
    }
  }
  std::vector<GpuKernel> list;
  for (const auto& [source, kernel] : kernels) list.push_back(kernel);
  return list;
}

}  // namespace ft
