#include "selector/lookup.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <iterator>
#include <set>
#include <tuple>
#include <utility>

#include "core/text.hpp"
#include "formats/records.hpp"
#include "selector/resemblance.hpp"

namespace ft {
namespace {

// 0 for the same model, 1 for the same architecture, and more the further apart the generations are.
long device_distance(const DeviceIdentity& a, const DeviceIdentity& b) {
  if (a.same_model(b)) return 0;
  if (a.architecture == b.architecture) return 1;
  const long from = DeviceInfo{a}.capability();
  const long to = DeviceInfo{b}.capability();
  return 2 + 100 * std::abs(from / 10 - to / 10) + std::abs(from - to);
}

// The squared distance and index of the point nearest to `target`, among those that `accept` takes. `points`
// holds them one after another.
std::optional<std::pair<double, std::size_t>> nearest_accepted(
    std::span<const double> points, std::span<const double> target,
    const std::function<bool(std::size_t)>& accept) {
  std::vector<std::pair<double, std::size_t>> ranked(points.size() / target.size());
  for (std::size_t i = 0; i < ranked.size(); ++i)
    ranked[i] = {squared_distance(points.subspan(i * target.size(), target.size()), target), i};
  // `accept` is costly and usually takes the nearest, so the rest are sorted only if it does not.
  std::iter_swap(ranked.begin(), std::min_element(ranked.begin(), ranked.end()));
  if (accept(ranked.front().second)) return ranked.front();
  std::sort(ranked.begin() + 1, ranked.end());
  const auto found =
      std::find_if(ranked.begin() + 1, ranked.end(), [&](const auto& one) { return accept(one.second); });
  return found == ranked.end() ? std::nullopt : std::optional{*found};
}

bool same_kernels(const Recipe& a, const Recipe& b) {
  const auto same = [](const Launch& x, const Launch& y) {
    if (const auto* cpu = std::get_if<CpuCall>(&x.call)) return cpu->task == std::get<CpuCall>(y.call).task;
    return std::get<GpuCall>(x.call).kernel.source() == std::get<GpuCall>(y.call).kernel.source();
  };
  return std::equal(a.launches.begin(), a.launches.end(), b.launches.begin(), b.launches.end(), same);
}

OrderedJson but_for_shape(const Problem& problem) {
  OrderedJson fields = to_json(problem);
  fields.erase("shape");
  return fields;
}

// On a GPU, a small lead over the default most often comes from how the tiles fit the entry's own sizes.
Likeness reach_of(const TableEntry& entry, const DeviceInfo& device) {
  if (!entry.default_us || device.identity.kind != DeviceKind::cuda) return {};
  const double lead = *entry.default_us / entry.time_us;
  return lead < 1.05 ? kTheSameSizes : lead < 1.15 ? kNearlyTheSame : Likeness{};
}

}  // namespace

std::optional<std::string> why_retired(const TableEntry& entry, const DeviceIdentity& device,
                                       const Catalog& catalog) {
  if (failed_config(entry)) return "it failed a check";
  const Family* family = catalog.find(entry.config.family, entry.problem, device.kind);
  if (family == nullptr) return why_missing(entry.config);
  return family->space(entry.problem, {device}).axis_mismatch(entry.config.parameters);
}

double squared_distance(std::span<const double> a, std::span<const double> b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

Lookup::Lookup(const Catalog& catalog, Table table, const Warn& warn)
    : catalog_{catalog}, table_{std::move(table)}, warn_{warn} {
  std::vector<std::string> retired;
  std::set<std::string> not_loaded;
  for (const DeviceTable& section : table_.devices) {
    for (const TableEntry& entry : section.entries) {
      const EntryRef ref{&entry, &section};
      if (failed_config(entry)) failed_.emplace(entry.problem.class_label(), ref);
      if (is_users(entry.config) &&
          catalog_.find(entry.config.family, entry.problem, DeviceKind::cuda) == nullptr) {
        not_loaded.insert(entry.config.family);
        continue;
      }
      if (const auto why = why_retired(entry, section.device, catalog_)) {
        retired.push_back(fmt::format("\"{}\", with {}: {}", entry.name, entry.config.family, *why));
        continue;
      }
      by_problem_[problem_key(entry.problem)].push_back(ref);
      std::vector<ClassEntries>& groups = by_class_[entry.problem.class_label()];
      if (groups.empty() || groups.back().section != &section) groups.push_back({&section});
      groups.back().entries.push_back(&entry);
      std::ranges::copy(entry.problem.features(), std::back_inserter(groups.back().features));
    }
  }
  if (!not_loaded.empty()) {
    warn(
        fmt::format("the table names {}, which was not loaded, so built-in kernels run in its place. Name "
                    "its folder in FIRTUNE_FAMILIES, or in --families.",
                    join({not_loaded.begin(), not_loaded.end()}, " and ")));
  }
  if (retired.empty()) return;
  warn(fmt::format("skipped {} retired table {}; the first is {}. Tune those workloads again.",
                   retired.size(), retired.size() == 1 ? "entry" : "entries", retired.front()));
}

Choice Lookup::choose(const Problem& problem, const DeviceInfo& device, bool allow_nondeterministic) const {
  const std::optional<EntryRef> found = find_entry(problem, device, allow_nondeterministic);
  return found ? choice_of(*found, problem, device) : Choice{.config = default_config(problem, device)};
}

Config Lookup::choose_config(const Problem& problem, const DeviceInfo& device,
                             bool allow_nondeterministic) const {
  const std::optional<EntryRef> found = find_entry(problem, device, allow_nondeterministic);
  return found ? found->entry->config : default_config(problem, device);
}

std::optional<Lookup::EntryRef> Lookup::find_entry(const Problem& problem, const DeviceInfo& device,
                                                   bool allow_nondeterministic) const {
  const bool has_own_rule = device.identity.architecture == kRulesArchitecture;
  return from_table(problem, device.identity, [&](const EntryRef& ref) {
    // What was measured on this architecture says more than an entry from another.
    if (has_own_rule && ref.section->device.architecture != kRulesArchitecture) return false;
    // The entry must compile to the same kernels here. Its time says little about others, and a precompiled
    // cache would lack them.
    return resembles(ref.entry->problem, problem, reach_of(*ref.entry, device)) &&
           can_run(ref, problem, device, allow_nondeterministic) &&
           keeps_kernels(*ref.entry, problem, device);
  });
}

std::optional<Choice> Lookup::nearest_checked(const Problem& problem, const DeviceInfo& device,
                                              bool allow_nondeterministic) const {
  const std::optional<EntryRef> found = from_table(problem, device.identity, [&](const EntryRef& ref) {
    return can_run(ref, problem, device, allow_nondeterministic) && choice_of(ref, problem, device).checked;
  });
  if (!found) return {};
  return choice_of(*found, problem, device);
}

Config Lookup::default_config(const Problem& problem, const DeviceInfo& device) const {
  Config usual = catalog_.default_config(problem, device);
  if (!has_failed(usual, problem, device)) return usual;
  for (const Family* family : catalog_.families(problem, device.identity.kind)) {
    if (!family->deterministic || is_users({family->name}) || family->why_unsupported(problem)) continue;
    const std::optional<Parameters> point = family->space(problem, device).default_point();
    if (point && !has_failed({family->name, *point}, problem, device)) return {family->name, *point};
  }
  throw InputError{{.field = "every kernel for " + problem.class_label(),
                    .value = "marked in the table as having failed a check",
                    .expected = "one that has not",
                    .remedy = "Tune those workloads again."}};
}

bool Lookup::can_run(const EntryRef& ref, const Problem& problem, const DeviceInfo& device,
                     bool allow_nondeterministic) const {
  const Config& config = ref.entry->config;
  return ref.section->device.kind == device.identity.kind &&
         (!is_users(config) || vouches(ref, problem, device)) &&
         !catalog_.why_cannot_run(config, problem, device) &&
         (allow_nondeterministic ||
          catalog_.find(config.family, problem, device.identity.kind)->deterministic) &&
         !has_failed(config, problem, device);
}

// The probes of a check vary only the sizes, so a user's kernel may rely on anything else.
bool Lookup::vouches(const EntryRef& ref, const Problem& problem, const DeviceInfo& device) const {
  const TableEntry& entry = *ref.entry;
  if (ref.section->device.architecture != device.identity.architecture ||
      but_for_shape(entry.problem) != but_for_shape(problem))
    return false;
  if (entry.fingerprint == catalog_.fingerprint(entry.config, entry.problem, device)) return true;
  if (!warned_of_change_.exchange(true)) {
    warn_(
        fmt::format("{} has changed since the table entry \"{}\" was checked, so it does not run. Tune "
                    "again, or run `firtune verify --refresh`.",
                    entry.config.family, entry.name));
  }
  return false;
}

bool Lookup::has_failed(const Config& config, const Problem& problem, const DeviceInfo& device) const {
  if (failed_.empty()) return false;
  const auto [first, last] = failed_.equal_range(problem.class_label());
  return std::any_of(first, last, [&](const auto& labelled) {
    const EntryRef& ref = labelled.second;
    const Config failed = *failed_config(*ref.entry);
    if (ref.section->device.architecture != device.identity.architecture || failed.family != config.family)
      return false;
    if (catalog_.why_cannot_run(failed, ref.entry->problem, device)) return failed == config;
    // A CPU family has one kernel for all its values.
    return (failed == config || device.identity.kind == DeviceKind::cuda) &&
           same_kernels(catalog_.lower(failed, ref.entry->problem, device),
                        catalog_.lower(config, problem, device));
  });
}

bool Lookup::keeps_kernels(const TableEntry& entry, const Problem& problem, const DeviceInfo& device) const {
  return entry.problem == problem || (!catalog_.why_cannot_run(entry.config, entry.problem, device) &&
                                      same_kernels(catalog_.lower(entry.config, entry.problem, device),
                                                   catalog_.lower(entry.config, problem, device)));
}

bool Lookup::has_entries_for(const DeviceIdentity& device) const {
  return std::any_of(table_.devices.begin(), table_.devices.end(), [&](const DeviceTable& section) {
    return section.device.same_model(device) && !section.entries.empty();
  });
}

std::optional<Lookup::EntryRef> Lookup::from_table(const Problem& problem, const DeviceIdentity& device,
                                                   const Usable& usable) const {
  const auto same_class = by_class_.find(problem.class_label());
  if (same_class == by_class_.end()) return {};

  // The lowest rank wins: the nearest device, then the same problem, then the nearest problem. Among equals,
  // the first in the table wins.
  using Rank = std::tuple<long, bool, double>;
  std::optional<EntryRef> best;
  Rank best_rank;
  const auto would_win = [&](const Rank& rank) { return !best || rank < best_rank; };

  if (const auto same = by_problem_.find(problem_key(problem)); same != by_problem_.end()) {
    for (const EntryRef& ref : same->second) {
      const Rank rank{device_distance(ref.section->device, device), false, 0};
      if (would_win(rank) && usable(ref)) std::tie(best, best_rank) = std::pair{ref, rank};
    }
  }
  const std::vector<double> features = problem.features();
  for (const ClassEntries& group : same_class->second) {
    const long apart = device_distance(group.section->device, device);
    if (group.section->device.kind != device.kind || !would_win({apart, true, 0})) continue;
    const auto nearest = nearest_accepted(group.features, features, [&](std::size_t index) {
      return usable({group.entries[index], group.section});
    });
    if (!nearest || !would_win({apart, true, nearest->first})) continue;
    best = {group.entries[nearest->second], group.section};
    best_rank = {apart, true, nearest->first};
  }
  return best;
}

Choice Lookup::choice_of(const EntryRef& ref, const Problem& problem, const DeviceInfo& device) const {
  const TableEntry& entry = *ref.entry;
  const bool checked = ref.section->device.architecture == device.identity.architecture &&
                       keeps_kernels(entry, problem, device) &&
                       entry.fingerprint == catalog_.fingerprint(entry.config, entry.problem, device);
  const Match on_this_device = entry.problem == problem ? Match::exact : Match::nearest;
  return {.config = entry.config,
          .match = ref.section->device.same_model(device.identity) ? on_this_device : Match::other_device,
          .checked = checked,
          .entry = &entry,
          .entry_device = &ref.section->device};
}

}  // namespace ft
