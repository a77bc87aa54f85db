#include "selector/lookup.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "formats/records.hpp"
#include "selector/resemblance.hpp"

namespace ft {
namespace {

// 0 for the same model; else more, the further the architectures are apart: by generation first.
long device_distance(const DeviceIdentity& a, const DeviceIdentity& b) {
  if (a.same_model(b)) return 0;
  if (a.architecture == b.architecture) return 1;
  const long from = DeviceInfo{a}.capability();
  const long to = DeviceInfo{b}.capability();
  return 2 + 100 * std::abs(from / 10 - to / 10) + std::abs(from - to);
}

bool same_kernels(const Recipe& a, const Recipe& b) {
  const auto same = [](const Launch& x, const Launch& y) {
    if (const auto* cpu = std::get_if<CpuCall>(&x.call)) return cpu->task == std::get<CpuCall>(y.call).task;
    return std::get<GpuCall>(x.call).kernel.source() == std::get<GpuCall>(y.call).kernel.source();
  };
  return std::equal(a.launches.begin(), a.launches.end(), b.launches.begin(), b.launches.end(), same);
}

}  // namespace

std::optional<std::string> why_retired(const TableEntry& entry, const DeviceIdentity& device,
                                       const Catalog& catalog) {
  if (failed_config(entry)) return "it failed a check";
  const Family* family = catalog.find(entry.config.family, entry.problem, device.kind);
  if (family == nullptr) return "there is no such family";
  return family->space(entry.problem, {device}).stranger(entry.config.parameters);
}

Lookup::Lookup(const Catalog& catalog, Table table, const Warn& warn, Fallback fallback)
    : catalog_{catalog}, table_{std::move(table)}, fallback_{std::move(fallback)} {
  std::vector<std::string> retired;
  for (const DeviceTable& section : table_.devices) list(section, retired);
  if (retired.empty()) return;
  warn(fmt::format("skipped {} retired table {}; the first is {}. Tune those workloads again.",
                   retired.size(), retired.size() == 1 ? "entry" : "entries", retired.front()));
}

void Lookup::list(const DeviceTable& section, std::vector<std::string>& retired) {
  std::unordered_map<std::string, std::vector<Neighbours::Point>> classes;
  for (const TableEntry& entry : section.entries) {
    if (failed_config(entry)) failed_.emplace(entry.problem.class_label(), Listed{&entry, &section.device});
    if (const auto why = why_retired(entry, section.device, catalog_)) {
      retired.push_back(fmt::format("\"{}\", with {}: {}", entry.name, entry.config.family, *why));
      continue;
    }
    by_problem_[problem_key(entry.problem)].push_back(listed_.size());
    classes[entry.problem.class_label()].push_back({entry.problem.features(), listed_.size()});
    listed_.push_back(
        {&entry, &section.device, catalog_.find(entry.config.family, entry.problem, section.device.kind)});
  }
  for (auto& [label, points] : classes) {
    by_class_[label].push_back({&section.device, Neighbours{std::move(points)}});
  }
}

Choice Lookup::choose(const Problem& problem, const DeviceInfo& device, bool allow_nondeterministic) const {
  const auto usable = [&](const Listed& listed) {
    return can_run(listed, problem, device, allow_nondeterministic);
  };
  // A time says little of another kernel, and a deployment would lack that kernel.
  const std::optional<Listed> tuned = from_table(problem, device.identity, [&](const Listed& listed) {
    return resembles(listed.entry->problem, problem) && usable(listed) &&
           keeps_kernels(*listed.entry, problem, device);
  });
  if (tuned && tuned->entry->problem == problem && tuned->device->same_model(device.identity))
    return choice_of(*tuned, problem, device);

  const std::optional<Listed> built_in = from_fallback(problem, device.identity, usable);
  if (!tuned && !built_in) return {.config = default_config(problem, device)};
  if (!tuned || !built_in) return choice_of(tuned ? *tuned : *built_in, problem, device);
  const auto distance = [&](const Listed& listed) {
    return squared_distance(listed.entry->problem.features(), problem.features());
  };
  const bool built_in_wins = built_in->entry->problem == problem ||
                             tuned->device->architecture != device.identity.architecture ||
                             distance(*built_in) < distance(*tuned);
  return choice_of(built_in_wins ? *built_in : *tuned, problem, device);
}

std::optional<Choice> Lookup::nearest_checked(const Problem& problem, const DeviceInfo& device,
                                              bool allow_nondeterministic) const {
  const std::optional<Listed> found = from_table(problem, device.identity, [&](const Listed& listed) {
    return can_run(listed, problem, device, allow_nondeterministic) &&
           choice_of(listed, problem, device).checked;
  });
  if (!found) return {};
  return choice_of(*found, problem, device);
}

Config Lookup::default_config(const Problem& problem, const DeviceInfo& device) const {
  Config usual = catalog_.default_config(problem, device);
  if (!has_failed(usual, problem, device)) return usual;
  for (const Family* family : catalog_.families(problem, device.identity.kind)) {
    if (!family->deterministic || family->refusal(problem)) continue;
    const std::optional<Parameters> point = family->space(problem, device).default_point();
    if (point && !has_failed({family->name, *point}, problem, device)) return {family->name, *point};
  }
  throw InputError{{.field = "every kernel for " + problem.class_label(),
                    .value = "marked in the table as having failed a check",
                    .expected = "one that has not",
                    .remedy = "Tune those workloads again."}};
}

bool Lookup::can_run(const Listed& listed, const Problem& problem, const DeviceInfo& device,
                     bool allow_nondeterministic) const {
  const Config& config = listed.entry->config;
  return listed.device->kind == device.identity.kind && !catalog_.refusal(config, problem, device) &&
         (listed.family->deterministic || allow_nondeterministic) && !has_failed(config, problem, device);
}

bool Lookup::has_failed(const Config& config, const Problem& problem, const DeviceInfo& device) const {
  if (failed_.empty()) return false;
  const auto [first, last] = failed_.equal_range(problem.class_label());
  return std::any_of(first, last, [&](const auto& labelled) {
    const Listed& listed = labelled.second;
    const Config failed = *failed_config(*listed.entry);
    if (listed.device->architecture != device.identity.architecture || failed.family != config.family)
      return false;
    if (catalog_.refusal(failed, listed.entry->problem, device)) return failed == config;
    // A CPU family has one kernel for all its values.
    return (failed == config || device.identity.kind == DeviceKind::cuda) &&
           same_kernels(catalog_.lower(failed, listed.entry->problem, device),
                        catalog_.lower(config, problem, device));
  });
}

bool Lookup::keeps_kernels(const TableEntry& entry, const Problem& problem, const DeviceInfo& device) const {
  return entry.problem == problem || (!catalog_.refusal(entry.config, entry.problem, device) &&
                                      same_kernels(catalog_.lower(entry.config, entry.problem, device),
                                                   catalog_.lower(entry.config, problem, device)));
}

bool Lookup::has_entries_for(const DeviceIdentity& device) const {
  return std::any_of(table_.devices.begin(), table_.devices.end(), [&](const DeviceTable& section) {
    return section.device.same_model(device) && !section.entries.empty();
  });
}

std::optional<Lookup::Listed> Lookup::from_table(const Problem& problem, const DeviceIdentity& device,
                                                 const Usable& usable) const {
  const auto accept = [&](std::size_t index) { return usable(listed_[index]); };
  // The least wins: by device, by whether the problem differs, by distance, by place in the table.
  using Rank = std::tuple<long, bool, double, std::size_t>;
  std::optional<Rank> best;
  const auto offer = [&](const Rank& rank) { best = std::min(best.value_or(rank), rank); };

  if (const auto same = by_problem_.find(problem_key(problem)); same != by_problem_.end()) {
    for (const std::size_t index : same->second) {
      if (accept(index)) offer({device_distance(*listed_[index].device, device), false, 0, index});
    }
  }
  if (const auto same_class = by_class_.find(problem.class_label()); same_class != by_class_.end()) {
    const std::vector<double> features = problem.features();
    for (const Kin& kin : same_class->second) {
      const long apart = device_distance(*kin.device, device);
      if (kin.device->kind != device.kind || (best && *best < Rank{apart, true, 0, 0})) continue;
      if (const auto found = kin.entries.nearest(features, accept))
        offer({apart, true, found->first, found->second});
    }
  }
  if (!best) return {};
  return listed_[std::get<std::size_t>(*best)];
}

std::optional<Lookup::Listed> Lookup::from_fallback(const Problem& problem, const DeviceIdentity& device,
                                                    const Usable& usable) const {
  if (!fallback_ || device.kind != DeviceKind::cuda) return {};
  const std::vector<double> features = problem.features();
  std::optional<Listed> best;
  std::pair<bool, double> least;  // whether the problem differs, and how far
  for (const DeviceTable& section : fallback_(problem).devices) {
    if (section.device.architecture != device.architecture) continue;
    for (const TableEntry& entry : section.entries) {
      if (!resembles(entry.problem, problem)) continue;
      const std::pair rank{entry.problem != problem, squared_distance(entry.problem.features(), features)};
      const Listed listed{&entry, &section.device, catalog_.find(entry.config.family, problem, device.kind),
                          true};
      if ((best && rank >= least) || !usable(listed)) continue;
      best = listed;
      least = rank;
    }
  }
  return best;
}

Choice Lookup::choice_of(const Listed& listed, const Problem& problem, const DeviceInfo& device) const {
  const TableEntry& entry = *listed.entry;
  const bool checked = listed.device->architecture == device.identity.architecture &&
                       entry.fingerprint == catalog_.fingerprint(*listed.family) &&
                       keeps_kernels(entry, problem, device);
  const Match on_this_device = entry.problem == problem ? Match::exact : Match::nearest;
  return {.config = entry.config,
          .match = listed.device->same_model(device.identity) ? on_this_device : Match::other_device,
          .checked = checked,
          .entry = &entry,
          .entry_device = listed.device,
          .from_fallback = listed.from_fallback};
}

}  // namespace ft
