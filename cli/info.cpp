// firtune info

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/text.hpp"
#include "device/cuda/cuda_device.hpp"
#include "reports/columns.hpp"
#include "selector/builtin_table.hpp"

namespace ft {
namespace {

// What `look` says, or why the device that it looks at cannot be used.
std::string or_why_not(const std::function<std::string()>& look) try {
  return look();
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
  const std::string driver = or_why_not([&] {
    for (int i = 0; i < cuda_device_count(); ++i) {
      rows.push_back(
          {fmt::format("cuda:{}", i), or_why_not([&] { return device_text(i, "multiprocessors"); })});
    }
    return describe_cuda_driver();
  });
  const std::string path = table_path(common);
  rows.insert(
      rows.end(),
      {{"driver", driver},
       {"nvrtc", or_why_not([&] { return describe_nvrtc(0, options); })},
       {"cache", options.cache_dir.empty() ? "none" : options.cache_dir.string()},
       {"table", describe_table(path.empty() ? "none (--table, or FIRTUNE_TABLE)" : path, load_table(path))},
       {"", describe_table("built in", parse_table(builtin_table_text(), "the built-in table"))},
       {"suites", join(bundled_suites(), ", ")}});
  print(columns(rows, "ll"));
  return kFine;
}

}  // namespace ft
