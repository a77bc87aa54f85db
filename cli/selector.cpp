// The commands that describe this machine, and prepare for another: info and precompile.

#include <fmt/format.h>

#include <algorithm>

#include "cli/arguments.hpp"
#include "cli/output.hpp"
#include "core/text.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/precompile.hpp"
#include "reports/text.hpp"
#include "tuner/precompile.hpp"

namespace ft {
namespace {

// The text that `query` gives, or why its device cannot be used.
std::string text_or_unusable(const std::function<std::string()>& query) try {
  return query();
} catch (const NoDevice& error) {
  return fmt::format("unusable: {}", error.what());
}

std::string describe_table(const std::string& name, const Table& table) {
  std::vector<std::string> parts{name};
  for (const DeviceTable& section : table.devices) {
    parts.push_back(fmt::format("{} entries for {}", section.entries.size(), describe(section.device)));
  }
  return join(parts, "; ");
}

}  // namespace

Exit run_info(const CommonArguments& common) {
  const DeviceOptions options = device_options(common, make_catalog(common));
  const auto device_text = [&](int number, const char* unit) {
    const auto device = open_device(number, options);
    return fmt::format("{}, {} {}, {} free", describe(device->info().identity), device->info().processors,
                       unit, bytes_text(static_cast<double>(device->free_bytes())));
  };
  std::vector<Row> rows{{"firtune", FIRTUNE_VERSION}, {"cpu", device_text(kCpu, "threads")}};
  const std::string driver = text_or_unusable([&] {
    for (int i = 0; i < cuda_device_count(); ++i) {
      rows.push_back(
          {fmt::format("cuda:{}", i), text_or_unusable([&] { return device_text(i, "multiprocessors"); })});
    }
    return describe_cuda_driver();
  });
  const std::string path = table_path(common);
  rows.insert(rows.end(), {{"driver", driver},
                           {"nvrtc", text_or_unusable([&] { return describe_nvrtc(0, options); })},
                           {"cache", options.cache_dir.empty() ? "none" : options.cache_dir.string()},
                           {"table", describe_table(path.empty() ? "none (--table, or FIRTUNE_TABLE)" : path,
                                                    load_table(common))},
                           {"suites", join(bundled_suites(), ", ")}});
  print(columns(rows, "ll"));
  return kSuccess;
}

namespace {

namespace fs = std::filesystem;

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

}  // namespace

Exit run_precompile(const CommonArguments& common, const PrecompileArguments& arguments) {
  const std::vector<Workload> workloads = load_workloads(common);
  const Catalog catalog = make_catalog(common);
  DeviceOptions options = device_options(common, catalog);
  options.cache_dir = arguments.output;
  const Architecture architecture = architecture_named(arguments.architecture, options);
  const Table table = load_table(common);
  make_folder(arguments.output);

  const std::vector<GpuKernel> kernels = kernels_to_precompile(workloads, catalog, table, architecture,
                                                               common.allow_nondeterministic, print_message);

  Progress progress;
  const std::string version = precompile(kernels, architecture, options,
                                         [&](double fraction) { progress.show("compiling", fraction); });
  print(
      fmt::format("{} holds the kernels of {} workload(s) for {}, {} in all.\n"
                  "They come from NVRTC {}, and need a driver for CUDA {} or later.\n",
                  arguments.output, workloads.size(), architecture.name(), kernels.size(), version,
                  split(version, '.').front()));
  return kSuccess;
}

}  // namespace ft
