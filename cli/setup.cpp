#include "cli/setup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>

#include "cli/console.hpp"
#include "cli/settings.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "device/cuda/cuda_device.hpp"
#include "tuner/measure/survey.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_suites();

namespace {

namespace fs = std::filesystem;

std::vector<Workload> load_source(const std::string& source) {
  if (fs::exists(source) && !fs::is_directory(source)) return parse_workloads(read_file(source), source);
  for (const EmbeddedFile& suite : embedded_suites()) {
    if (fs::path{suite.path}.stem() == source) return parse_workloads(suite.text, source);
  }
  throw InputError{{.field = "WORKLOADS",
                    .value = fmt::format("\"{}\"", source),
                    .expected = "a file that exists, or a bundled suite: " + join(bundled_suites(), ", "),
                    .remedy = "Check the path."}};
}

void keep_only(std::vector<Workload>& workloads, const std::vector<std::string>& globs) {
  for (const std::string& glob : globs) {
    if (std::any_of(workloads.begin(), workloads.end(),
                    [&](const Workload& w) { return glob_matches(glob, w.name); }))
      continue;
    throw InputError{
        {.field = "--only",
         .value = fmt::format("\"{}\"", glob),
         .expected = fmt::format("a pattern that matches a name, such as \"{}\"", workloads.front().name),
         .remedy = "Quote it, so that the shell leaves * alone."}};
  }
  std::erase_if(workloads, [&](const Workload& workload) {
    return std::none_of(globs.begin(), globs.end(),
                        [&](const auto& glob) { return glob_matches(glob, workload.name); });
  });
}

// None where the choice is left to firtune.
std::optional<int> device_number(const std::string& given) {
  const std::string text = lower_case(given);
  if (text.empty()) return {};
  if (text == "cpu") return kCpu;
  if (text == "cuda") return 0;
  if (const auto number = text.starts_with("cuda:") ? parse_count(text.substr(5)) : std::nullopt)
    return *number;
  throw InputError{{.field = "--device",
                    .value = fmt::format("\"{}\"", given),
                    .expected = "cpu, cuda or cuda:N",
                    .remedy = "`firtune info` lists the devices."}};
}

// A dump has each kernel's headers at their paths in a checkout, where it would write over edited ones.
void make_dump_dir(const fs::path& folder) {
  if (fs::exists(folder / "kernels/builtin.cpp")) {
    throw InputError{{.field = "--dump",
                      .value = fmt::format("\"{}\", which holds firtune's sources", folder.string()),
                      .expected = "a folder of its own",
                      .remedy = "Choose another, such as build/dump."}};
  }
  fs::create_directories(folder);
}

}  // namespace

std::vector<std::string> bundled_suites() {
  std::vector<std::string> names;
  for (const EmbeddedFile& suite : embedded_suites()) names.push_back(fs::path{suite.path}.stem());
  return names;
}

std::vector<Workload> load_workloads(const CommonArguments& common) {
  if (common.workloads.empty()) {
    throw InputError{{.field = "WORKLOADS",
                      .value = "missing",
                      .expected = "a file, or a bundled suite: " + join(bundled_suites(), ", "),
                      .remedy = "Name one after the command."}};
  }
  std::vector<Workload> workloads;
  std::unordered_map<std::string, std::size_t> places;
  for (const std::string& source : common.workloads) {
    for (Workload& workload : load_source(source)) {
      const auto [place, is_new] = places.try_emplace(workload.name, workloads.size());
      if (is_new) {
        workloads.push_back(std::move(workload));
      } else if (workloads[place->second].problem != workload.problem || workload.answer) {
        throw InputError{{.file = source,
                          .field = "name",
                          .value = fmt::format("\"{}\", as in an earlier file", workload.name),
                          .expected = "a name that no other workload has",
                          .remedy = "Rename one of the two."}};
      }
    }
  }
  if (workloads.empty() || workloads.size() > kMaxWorkloads) {
    throw InputError{
        {.file = join(common.workloads, ", "),
         .field = "workloads",
         .value = fmt::format("a list of {}", workloads.size()),
         .expected = fmt::format("1 to {} workloads", kMaxWorkloads),
         .remedy = workloads.empty() ? "Add one; docs/files.md shows how." : "Give fewer files at a time."}};
  }
  if (!common.only.empty()) keep_only(workloads, common.only);
  return workloads;
}

std::string table_path(const CommonArguments& common) {
  return common.table.empty() ? environment("FIRTUNE_TABLE") : common.table;
}

Catalog make_catalog(const CommonArguments& common) {
  Sources sources = measuring_sources();
  if (!common.kernel_dir.empty()) sources.override_from(common.kernel_dir);
  return {common.families(), std::move(sources)};
}

DeviceOptions device_options(const CommonArguments& common, const Catalog& catalog) {
  DeviceOptions options{
      .sources = catalog.sources(), .dump_dir = common.dump_dir, .threads = common.threads, .warn = tell};
  options.read_environment();
  return options;
}

std::unique_ptr<Device> open_chosen_device(const CommonArguments& common, const Catalog& catalog) {
  const std::optional<int> chosen = device_number(common.device);
  const int number = chosen ? *chosen : cuda_device_count() > 0 ? 0 : kCpu;
  if (number == kCpu && !(common.dump_dir.empty() && common.kernel_dir.empty())) {
    tell("--dump and --kernel-dir concern GPU kernels, and do nothing on the CPU.");
  } else if (!common.dump_dir.empty()) {
    make_dump_dir(common.dump_dir);
  }
  return open_device(number, device_options(common, catalog));
}

std::vector<std::string> worker_arguments(const CommonArguments& common) {
  device_number(common.device);  // bad flags are this process's to refuse
  if (!common.dump_dir.empty()) make_dump_dir(common.dump_dir);
  std::vector<std::string> words{"worker"};
  for (const auto& [flag, value] : {std::pair{"--device=", common.device},
                                    {"--kernel-dir=", common.kernel_dir},
                                    {"--dump=", common.dump_dir}}) {
    if (!value.empty()) words.push_back(flag + value);
  }
  if (common.threads > 0) words.push_back(fmt::format("--threads={}", common.threads));
  return words;
}

std::string describe(const DeviceIdentity& device) {
  return fmt::format("{} ({}, {})", device.name, device.architecture, device.toolchain);
}

}  // namespace ft
