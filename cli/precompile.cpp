// firtune precompile

#include "device/cuda/precompile.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/text.hpp"
#include "selector/builtin_table.hpp"
#include "selector/coverage.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

constexpr int kMostProcessors = 256;

Architecture architecture_named(const std::string& given, const DeviceOptions& options) {
  std::vector<std::string> names;
  for (const Architecture& architecture : compilable_architectures(options)) {
    if (architecture.name() == lower_case(given)) return architecture;
    names.push_back(architecture.name());
  }
  throw InputError{{.field = "--arch",
                    .value = fmt::format("\"{}\"", given),
                    .expected = "one that this NVRTC compiles for: " + join(names, ", "),
                    .remedy = "`firtune info` on the machine with the GPU prints it. For a newer card, set "
                              "FIRTUNE_NVRTC to a newer libnvrtc.so."}};
}

void make_folder(const std::string& path) {
  std::error_code error;
  fs::create_directories(path, error);
  if (!error) return;
  throw InputError{{.field = "--output",
                    .value = fmt::format("\"{}\" ({})", path, error.message()),
                    .expected = "a folder, or a place where one can be made",
                    .remedy = "Choose another path."}};
}

// A choice depends on the card's model and on its number of multiprocessors, which an architecture leaves
// open. So these are each model that a table names, and one that none does, with every such number.
std::vector<DeviceInfo> all_cards(const Architecture& architecture, const Table& table) {
  std::set<std::string> models{""};
  for (const DeviceTable& section : table.devices) {
    if (section.device.architecture == architecture.name()) models.insert(section.device.name);
  }
  std::vector<int> processors(kMostProcessors);
  std::iota(processors.begin(), processors.end(), 1);
  std::vector<DeviceInfo> cards;
  for (const std::string& model : models) {
    for (DeviceInfo& card : cards_of(architecture.capability, model, processors))
      cards.push_back(std::move(card));
  }
  return cards;
}

// A recorded workload stands for a pool of problems. Each of those gets the kernels of an entry in its class,
// or else those that the workload gets with no table.
KernelSet kernels_for(const std::vector<Workload>& workloads, const Catalog& catalog, const Table& table,
                      const Architecture& architecture, bool allow_nondeterministic) {
  const Lookup tuned{catalog, table, tell, builtin_table_for};
  const Lookup untuned{catalog, {}, tell, builtin_table_for};
  const std::vector<DeviceInfo> cards = all_cards(architecture, table);
  KernelSet kernels;
  std::set<std::string> classes;
  for (const Workload& workload : workloads) {
    const Problem& problem = workload.problem;
    classes.insert(problem.class_label());
    for (const DeviceInfo& card : cards) {
      // A program that may take nondeterministic kernels may also plan without them.
      std::vector<Config> configs{untuned.choose(problem, card, false).config};
      for (const bool nondeterministic : std::set{false, allow_nondeterministic})
        configs.push_back(tuned.choose(problem, card, nondeterministic).config);
      configs.erase(std::unique(configs.begin(), configs.end()), configs.end());
      for (const Config& config : configs) add_kernels(catalog.lower(config, problem, card), kernels);
    }
  }
  for (const DeviceTable& section : table.devices) {
    for (const TableEntry& entry : section.entries) {
      if (section.device.kind != DeviceKind::cuda || !classes.contains(entry.problem.class_label())) continue;
      const DeviceInfo& card = cards.back();
      if (catalog.refusal(entry.config, entry.problem, card)) continue;
      if (allow_nondeterministic ||
          catalog.find(entry.config.family, entry.problem, DeviceKind::cuda)->deterministic)
        add_kernels(catalog.lower(entry.config, entry.problem, card), kernels);
    }
  }
  return kernels;
}

}  // namespace

Exit run_precompile(const CommonArguments& common, const PrecompileArguments& arguments) {
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  DeviceOptions options = device_options(common, catalog);
  options.cache_dir = arguments.output;
  const Architecture architecture = architecture_named(arguments.architecture, options);
  const Table table = load_table(table_path(common));
  make_folder(arguments.output);

  std::vector<GpuKernel> kernels;
  for (const auto& [source, kernel] :
       kernels_for(workloads, catalog, table, architecture, common.allow_nondeterministic))
    kernels.push_back(kernel);

  Progress progress;
  const std::string version = precompile(kernels, architecture, options,
                                         [&](double fraction) { progress.show("compiling", fraction); });
  print(
      fmt::format("{} holds the kernels of {} workload(s) for {}, {} in all.\n"
                  "They come from NVRTC {}, and need a driver for CUDA {} or later.\n",
                  arguments.output, workloads.size(), architecture.name(), kernels.size(), version,
                  split(version, '.').front()));
  return kFine;
}

}  // namespace ft
