#include "selector/lookup.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstdlib>
#include <tuple>

#include "formats/records.hpp"

namespace ft {
namespace {

// 0 for the same model; else more, the further the architectures are apart.
long device_distance(const DeviceIdentity& a, const DeviceIdentity& b) {
  if (a.same_model(b)) return 0;
  if (a.architecture == b.architecture) return 1;
  const auto number = [](const std::string& name) {
    return name.starts_with("sm_") ? std::clamp(std::strtol(name.c_str() + 3, nullptr, 10), 0L, 9999L) : 0;
  };
  return 2 + std::abs(number(a.architecture) - number(b.architecture));
}

double feature_distance(const std::vector<double>& a, const std::vector<double>& b) {
  double sum = 0;
  for (std::size_t i = 0; i < a.size(); ++i) sum += (a[i] - b[i]) * (a[i] - b[i]);
  return sum;
}

bool same_kernels(const Recipe& a, const Recipe& b) {
  const auto same = [](const Launch& x, const Launch& y) {
    if (const auto* cpu = std::get_if<CpuCall>(&x.call)) return cpu->task == std::get<CpuCall>(y.call).task;
    return std::get<GpuCall>(x.call).kernel.source() == std::get<GpuCall>(y.call).kernel.source();
  };
  return std::equal(a.launches.begin(), a.launches.end(), b.launches.begin(), b.launches.end(), same);
}

}  // namespace

Lookup::Lookup(const Catalog& catalog, Table table, const Warn& warn)
    : catalog_{catalog}, table_{std::move(table)} {
  int retired = 0;
  std::string first_retired;
  for (const DeviceTable& section : table_.devices) {
    for (const TableEntry& entry : section.entries) {
      const Family* family = catalog.find(entry.config.family, entry.problem, section.device.kind);
      const std::optional<std::string> why =
          family == nullptr
              ? "there is no such family"
              : family->space(entry.problem, {section.device}).stranger(entry.config.parameters);
      if (why) {
        if (retired++ == 0)
          first_retired = fmt::format("\"{}\", with {}: {}", entry.name, entry.config.family, *why);
        continue;
      }
      by_problem_[problem_key(entry.problem)].push_back(listed_.size());
      by_class_[entry.problem.class_label()].push_back(listed_.size());
      listed_.push_back({&entry, &section.device, family, entry.problem.features()});
    }
  }
  if (retired > 0) {
    warn(fmt::format("skipped {} retired table {}; the first is {}. Tune those workloads again.", retired,
                     retired == 1 ? "entry" : "entries", first_retired));
  }
}

Choice Lookup::choose(const Problem& problem, const DeviceInfo& device, bool allow_nondeterministic) const {
  const auto usable = [&](const Listed& listed) {
    return listed.device->kind == device.identity.kind &&
           (listed.family->deterministic || allow_nondeterministic) &&
           !catalog_.refusal(listed.entry->config, problem, device);
  };
  if (const auto same = by_problem_.find(problem_key(problem)); same != by_problem_.end()) {
    for (const std::size_t index : same->second) {
      const Listed& listed = listed_[index];
      if (listed.device->same_model(device.identity) && usable(listed))
        return choice_of(listed, problem, device);
    }
  }
  if (const auto kin = by_class_.find(problem.class_label()); kin != by_class_.end()) {
    const std::vector<double> features = problem.features();
    std::vector<std::tuple<long, bool, double, std::size_t>> ranked;
    for (const std::size_t index : kin->second) {
      const Listed& listed = listed_[index];
      ranked.emplace_back(device_distance(*listed.device, device.identity), listed.entry->problem != problem,
                          feature_distance(listed.features, features), index);
    }
    std::sort(ranked.begin(), ranked.end());
    for (const auto& rank : ranked) {
      const Listed& listed = listed_[std::get<std::size_t>(rank)];
      if (usable(listed)) return choice_of(listed, problem, device);
    }
  }
  return {.config = catalog_.default_config(problem, device)};
}

Choice Lookup::choice_of(const Listed& listed, const Problem& problem, const DeviceInfo& device) const {
  const TableEntry& entry = *listed.entry;
  const bool same_problem = entry.problem == problem;
  const bool checked = listed.device->architecture == device.identity.architecture &&
                       entry.fingerprint == catalog_.fingerprint(*listed.family) &&
                       (same_problem || (!catalog_.refusal(entry.config, entry.problem, device) &&
                                         same_kernels(catalog_.lower(entry.config, entry.problem, device),
                                                      catalog_.lower(entry.config, problem, device))));
  const Match on_this_device = same_problem ? Match::exact : Match::nearest;
  return {.config = entry.config,
          .match = listed.device->same_model(device.identity) ? on_this_device : Match::other_device,
          .checked = checked,
          .entry = &entry,
          .entry_device = listed.device};
}

}  // namespace ft
