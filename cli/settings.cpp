#include "cli/settings.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <set>

#include "core/text.hpp"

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

Resolved resolve(const Config& partial, const Problem& problem, const Catalog& catalog,
                 const DeviceInfo& device) {
  const DeviceKind kind = device.identity.kind;
  if (partial == Config{"default", {}}) return {catalog.default_config(problem, device), {}};
  const Family* family = catalog.find(partial.family, problem, kind);
  if (family == nullptr) {
    std::set<std::string> names;
    for (const Family* other : catalog.families(problem, kind)) names.insert(other->name);
    return {{}, fmt::format("its families on this device are {}", listed(names))};
  }
  if (auto why = family->refusal(problem)) return {{}, *why};
  const Space space = family->space(problem, device);
  if (auto point = space.default_point(partial.parameters)) return {Config{family->name, *point}, {}};
  return {{}, *space.refusal(space.wished(partial.parameters))};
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
      if (known->refusal(workload.problem)) continue;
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

std::vector<Resolved> resolve_config(const std::string& text, const std::vector<Workload>& workloads,
                                     const Catalog& catalog, const DeviceInfo& device) {
  const std::size_t colon = text.find(':');
  Config partial{text.substr(0, colon), {}};
  if (colon != std::string::npos) {
    for (const std::string& setting : split(text.substr(colon + 1), ',')) {
      const Axis axis = parse_axis("--config", setting);
      partial.parameters[axis.name] = axis.values.front();
    }
  }
  std::vector<Resolved> all;
  all.reserve(workloads.size());
  for (const Workload& workload : workloads)
    all.push_back(resolve(partial, workload.problem, catalog, device));
  if (std::none_of(all.begin(), all.end(), [](const Resolved& r) { return r.config.has_value(); })) {
    refuse("--config", text, "one that suits a workload",
           fmt::format("For {}: {}.", workloads.front().name, all.front().refusal));
  }
  return all;
}

}  // namespace ft
