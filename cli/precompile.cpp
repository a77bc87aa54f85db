// firtune precompile

#include "device/cuda/precompile.hpp"

#include <fmt/format.h>

#include <set>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

constexpr int kMostProcessors = 256;

Architecture architecture_named(const std::string& given) {
  std::vector<std::string> names;
  for (const Architecture& architecture : kArchitectures) {
    if (architecture.name() == lower_case(given)) return architecture;
    names.push_back(architecture.name());
  }
  throw InputError{{.field = "--arch",
                    .value = fmt::format("\"{}\"", given),
                    .expected = "one of " + join(names, ", "),
                    .remedy = "`firtune info` on the machine with the GPU prints it."}};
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
std::vector<DeviceInfo> cards_of(const Architecture& architecture, const Lookup& lookup) {
  std::set<std::string> models{""};
  for (const DeviceIdentity& device : lookup.devices()) {
    if (device.architecture == architecture.name()) models.insert(device.name);
  }
  std::vector<DeviceInfo> cards;
  for (const std::string& model : models) {
    for (int processors = 1; processors <= kMostProcessors; ++processors) {
      cards.push_back({.identity = {DeviceKind::cuda, model, architecture.name(), ""},
                       .processors = processors,
                       .max_shared_bytes = std::int64_t{architecture.max_shared_kib} << 10});
    }
  }
  return cards;
}

}  // namespace

Exit run_precompile(const CommonArguments& common, const PrecompileArguments& arguments) {
  const Architecture architecture = architecture_named(arguments.architecture);
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  DeviceOptions options = device_options(common, catalog);
  options.cache_dir = arguments.output;
  const Selector selector{catalog, load_table(table_path(common)), options};
  make_folder(arguments.output);

  const std::vector<DeviceInfo> cards = cards_of(architecture, selector.lookup());
  std::vector<GpuKernel> kernels;
  std::set<std::string> sources;
  for (const Workload& workload : workloads) {
    for (const DeviceInfo& card : cards) {
      // A program that may take nondeterministic kernels may also plan without them.
      for (const bool nondeterministic : std::set{false, common.allow_nondeterministic}) {
        const Choice choice = selector.lookup().choose(workload.problem, card, nondeterministic);
        for (const Launch& launch : catalog.lower(choice.config, workload.problem, card).launches) {
          const GpuKernel& kernel = std::get<GpuCall>(launch.call).kernel;
          if (sources.insert(kernel.source()).second) kernels.push_back(kernel);
        }
      }
    }
  }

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
