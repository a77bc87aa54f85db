#include "cli/arguments.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>
#include <unordered_map>

#include "cli/output.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "device/cuda/cuda_device.hpp"
#include "family_files/folders.hpp"

namespace ft {
namespace {

[[noreturn]] void refuse(const char* flag, const std::string& value, std::string expected,
                         std::string remedy) {
  throw InputError{{.field = flag,
                    .value = fmt::format("\"{}\"", value),
                    .expected = std::move(expected),
                    .remedy = std::move(remedy)}};
}

// "NAME=V,V"
Axis parse_axis(const char* flag, const std::string& text) {
  const std::vector<std::string> sides = split(text, '=');
  Axis axis{sides.front(), {}};
  for (const std::string& value : split(sides.back(), ',')) {
    const auto number = parse_count(value);
    if (!number || sides.size() != 2)
      refuse(flag, text, "a tunable and a number, such as tile_w=64", "`firtune explain` shows the names.");
    axis.values.push_back(*number);
  }
  return axis;
}

template <class T>
std::string listed(const std::set<T>& items) {
  std::vector<std::string> texts;
  texts.reserve(items.size());
  for (const T& item : items) texts.push_back(fmt::format("{}", item));
  return texts.empty() ? "(there are none)" : join(texts, ", ");
}

ResolvedConfig resolve(const Config& partial, const Problem& problem, const Catalog& catalog,
                       const DeviceInfo& device) {
  const DeviceKind kind = device.identity.kind;
  if (partial == Config{"default", {}}) return {catalog.default_config(problem, device), {}};
  const Family* family = catalog.find(partial.family, problem, kind);
  if (is_users(partial) && kind == DeviceKind::cpu)
    return {{}, "a family file needs a GPU, and this is the CPU"};
  if (family == nullptr) {
    std::set<std::string> names;
    for (const Family* other : catalog.families(problem, kind)) names.insert(other->name);
    return {{}, fmt::format("its families on this device are {}", listed(names))};
  }
  if (auto why = family->why_unsupported(problem)) return {{}, *why};
  const Space space = family->space(problem, device);
  if (auto point = space.default_point(partial.parameters)) return {Config{family->name, *point}, {}};
  return {{}, *space.why_invalid(space.with_defaults(partial.parameters))};
}

}  // namespace

std::optional<int> parse_count(const std::string& text) {
  int value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error != std::errc{} || end != text.data() + text.size() || value < 0) return {};
  return value;
}

Shard parse_shard(const std::string& text) {
  const std::vector<std::string> sides = split(text, '/');
  const auto index = parse_count(sides.front());
  const auto count = parse_count(sides.back());
  if (sides.size() != 2 || !index || !count || *index >= *count) {
    refuse("--shard", text, "I/N, with I from 0 to N - 1", "Four shards are 0/4, 1/4, 2/4 and 3/4.");
  }
  return {*index, *count};
}

SweepFilter parse_filter(const std::string& family, const std::vector<std::string>& sets,
                         const std::vector<Workload>& workloads, const Catalog& catalog,
                         const DeviceInfo& device) {
  SweepFilter filter{family, {}};
  if (family == "*" && sets.empty()) return filter;

  std::set<std::string> families;
  std::set<std::string> tunables;
  std::map<std::string, std::set<int>> values;
  bool matched = false;
  for (const Workload& workload : workloads) {
    for (const Family* known : catalog.families(workload.problem, device.identity.kind)) {
      if (known->why_unsupported(workload.problem)) continue;
      families.insert(known->name);
      if (!glob_matches(family, known->name)) continue;
      matched = true;
      const Space space = known->space(workload.problem, device);
      for (const Axis& axis : space.axes()) {
        tunables.insert(axis.name);
        values[axis.name].insert(axis.values.begin(), axis.values.end());
      }
    }
  }
  if (!matched)
    refuse("--family", family, "a pattern that matches one of " + listed(families),
           "Those are the families that apply here.");
  for (const std::string& text : sets) {
    const Axis& axis = filter.values.emplace_back(parse_axis("--set", text));
    if (!tunables.contains(axis.name))
      refuse("--set", text, "one of the tunables " + listed(tunables), "Check the spelling, and --family.");
    for (const int value : axis.values) {
      if (!values[axis.name].contains(value))
        refuse("--set", text, "values among " + listed(values[axis.name]), "No family has others.");
    }
  }
  return filter;
}

std::vector<ResolvedConfig> resolve_config(const std::string& text, const std::vector<Workload>& workloads,
                                           const Catalog& catalog, const DeviceInfo& device) {
  const std::size_t colon = text.find(':');
  Config partial{text.substr(0, colon), {}};
  if (colon != std::string::npos) {
    for (const std::string& setting : split(text.substr(colon + 1), ',')) {
      const Axis axis = parse_axis("--config", setting);
      partial.parameters[axis.name] = axis.values.front();
    }
  }
  std::vector<ResolvedConfig> all;
  all.reserve(workloads.size());
  for (const Workload& workload : workloads)
    all.push_back(resolve(partial, workload.problem, catalog, device));
  if (std::none_of(all.begin(), all.end(), [](const ResolvedConfig& r) { return r.config.has_value(); })) {
    refuse("--config", text, "one that applies to a workload",
           fmt::format("For {}: {}.", workloads.front().name, all.front().refusal));
  }
  return all;
}

std::span<const EmbeddedFile> embedded_suites();

namespace {

namespace fs = std::filesystem;

std::vector<Workload> load_source(const std::string& source, const Operators& operators) {
  if (fs::exists(source) && !fs::is_directory(source))
    return parse_workloads(read_file(source), source, operators);
  for (const EmbeddedFile& suite : embedded_suites()) {
    if (fs::path{suite.path}.stem() == source) return parse_workloads(suite.text, source, operators);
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

// A dump writes each kernel's headers at their paths in the project, so in a checkout it would overwrite
// edits.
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
    for (Workload& workload : load_source(source, common.registry.operators)) {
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
    throw InputError{{.file = join(common.workloads, ", "),
                      .field = "workloads",
                      .value = fmt::format("a list of {}", workloads.size()),
                      .expected = fmt::format("1 to {} workloads", kMaxWorkloads),
                      .remedy = workloads.empty() ? "Add one; docs/reference/files.md shows how."
                                                  : "Give fewer files at a time."}};
  }
  if (!common.only.empty()) keep_only(workloads, common.only);
  return workloads;
}

std::string table_path(const CommonArguments& common) {
  return common.table.empty() ? environment("FIRTUNE_TABLE") : common.table;
}

Table load_table(const CommonArguments& common) {
  return load_table(table_path(common), common.registry.operators);
}

Catalog make_catalog(const CommonArguments& common) {
  Sources sources = common.registry.sources;
  if (!common.kernel_dir.empty()) sources.override_from(common.kernel_dir);
  const bool given = !common.families.empty();
  return with_family_files({common.registry.operators, common.registry.families, std::move(sources)},
                           given ? join(common.families, ":") : environment("FIRTUNE_FAMILIES"),
                           given ? "--families" : "FIRTUNE_FAMILIES");
}

DeviceOptions device_options(const CommonArguments& common, const Catalog& catalog) {
  DeviceOptions options{.sources = catalog.sources(),
                        .dump_dir = common.dump_dir,
                        .threads = common.threads,
                        .warn = print_message};
  options.read_environment();
  return options;
}

std::unique_ptr<Device> open_chosen_device(const CommonArguments& common, const Catalog& catalog) {
  const std::optional<int> chosen = device_number(common.device);
  const int number = chosen ? *chosen : cuda_device_count() > 0 ? 0 : kCpu;
  if (number == kCpu && !(common.dump_dir.empty() && common.kernel_dir.empty())) {
    print_message("--dump and --kernel-dir concern GPU kernels, and do nothing on the CPU.");
  } else if (!common.dump_dir.empty()) {
    make_dump_dir(common.dump_dir);
  }
  return open_device(number, device_options(common, catalog));
}

std::vector<std::string> worker_arguments(const CommonArguments& common) {
  device_number(common.device);  // refuses a bad value here, not in the worker
  if (!common.dump_dir.empty()) make_dump_dir(common.dump_dir);
  std::vector<std::string> words{"worker"};
  for (const auto& [flag, value] : {std::pair{"--device=", common.device},
                                    {"--kernel-dir=", common.kernel_dir},
                                    {"--families=", join(common.families, ":")},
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
