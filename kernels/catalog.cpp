#include "kernels/catalog.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <climits>
#include <stdexcept>
#include <unordered_set>

#include "core/text.hpp"
#include "device/fork.hpp"
#include "kernels/default_rule.hpp"

namespace ft {
namespace {

std::optional<Config> default_of(const Family& family, const Problem& problem, const DeviceInfo& device) {
  if (family.why_unsupported(problem)) return {};
  auto point = family.space(problem, device).default_point();
  if (!point) return {};
  return Config{family.name, *std::move(point)};
}

bool has_axes(const Space& space, const std::vector<Axis>& wanted) {
  return std::all_of(wanted.begin(), wanted.end(), [&](const Axis& axis) {
    return std::any_of(space.axes().begin(), space.axes().end(),
                       [&](const Axis& a) { return a.name == axis.name; });
  });
}

}  // namespace

Catalog::Catalog(Operators operators, std::vector<Family> families, Sources sources)
    : operators_{std::move(operators)}, families_{std::move(families)}, sources_{std::move(sources)} {}

std::vector<const Family*> Catalog::families(const Problem& problem, DeviceKind device) const {
  std::vector<const Family*> result;
  for (const Family& family : families_) {
    if (family.device == device && std::ranges::count(family.operators, problem.op_name()) > 0)
      result.push_back(&family);
  }
  return result;
}

const Family* Catalog::find(const std::string& name, const Problem& problem, DeviceKind device) const {
  for (const Family* family : families(problem, device)) {
    if (family->name == name) return family;
  }
  return nullptr;
}

std::string Catalog::fingerprint(const Config& config, const Problem& problem,
                                 const DeviceInfo& device) const {
  std::string text = fmt::format("reference {}", problem.op().reference_version);
  const Family* family = find(config.family, problem, device.identity.kind);
  if (family != nullptr && family->device == DeviceKind::cpu) {
    text += cached_digest("host " + join(family->sources, " "),
                          [&] { return sources_.host_digest(family->sources); });
  } else if (family == nullptr || (!problem.empty() && why_cannot_run(config, problem, device))) {
    text += " cannot run";
  } else {
    const Recipe recipe = lower(config, problem, device);
    text += recipe.digest() + join(compiler_options(device.identity.architecture), " ");
    for (const Launch& launch : recipe.launches) {
      const std::string& file = std::get<GpuCall>(launch.call).kernel.file;
      text += cached_digest(file, [&] { return sources_.kernel_digest(file); });
    }
  }
  return digest(text).substr(0, 16);
}

std::string Catalog::cached_digest(const std::string& key,
                                   const std::function<std::string()>& compute) const {
  {
    const std::lock_guard lock{fork_safe_mutex()};
    if (const auto known = digests_.find(key); known != digests_.end()) return known->second;
  }
  std::string computed = compute();
  const std::lock_guard lock{fork_safe_mutex()};
  return digests_[key] = std::move(computed);
}

bool Catalog::is_expected_failure(Status status, const Config& config, const Problem& problem,
                                  DeviceKind device) const {
  return status == Status::inexact && find(config.family, problem, device)->stock;
}

std::optional<std::string> Catalog::why_cannot_run(const Config& config, const Problem& problem,
                                                   const DeviceInfo& device) const try {
  const Family* family = find(config.family, problem, device.identity.kind);
  if (family == nullptr) return why_missing(config);
  if (auto why = family->why_unsupported(problem)) return why;
  if (auto why = family->space(problem, device).why_invalid(config.parameters)) return why;
  if (is_users(config)) family->lower(problem, config.parameters, device);
  return {};
} catch (const InputError& error) {
  return error.what();  // an expression of a family file fails for this problem
}

std::string why_missing(const Config& config) {
  if (!is_users(config)) return fmt::format("there is no family \"{}\"", config.family);
  return fmt::format("the family {} was not loaded (name its folder in --families or FIRTUNE_FAMILIES)",
                     config.family);
}

Recipe Catalog::lower(const Config& config, const Problem& problem, const DeviceInfo& device) const {
  if (problem.empty()) return {};
  Recipe recipe =
      find(config.family, problem, device.identity.kind)->lower(problem, config.parameters, device);
  recipe.label = to_string(config);
  return recipe;
}

Config Catalog::default_config(const Problem& problem, const DeviceInfo& device) const {
  const std::vector<const Family*> all = families(problem, device.identity.kind);
  const DefaultRule* rule = all.empty() ? nullptr : all.front()->rule;
  const Facts facts = rule == nullptr ? Facts{} : rule->facts(problem);
  std::multimap<int, const Family*> by_cost;  // equals stay in their order
  for (const Family* family : all)
    by_cost.emplace(rule == nullptr ? 0 : rule->cost(facts, family->name).value_or(INT_MAX), family);
  for (const auto& [cost, family] : by_cost) {
    if (family->why_unsupported(problem) || !family->default_if(problem)) continue;
    const Space space = family->space(problem, device);
    if (const std::optional<Parameters> start = space.default_point())
      return {family->name, rule == nullptr ? *start : rule->adjusted(facts, family->name, space, *start)};
  }
  throw std::logic_error{"no family applies to " + problem.class_label()};
}

std::optional<Config> Catalog::stock_config(const Problem& problem, const DeviceInfo& device) const {
  for (const Family* family : families(problem, device.identity.kind)) {
    if (family->stock) return default_of(*family, problem, device);
  }
  return {};
}

std::vector<Config> Catalog::candidates(const Problem& problem, const DeviceInfo& device,
                                        const SweepFilter& filter) const {
  std::vector<Config> listed{default_config(problem, device)};
  if (auto stock = stock_config(problem, device); stock && *stock != listed.front()) listed.push_back(*stock);
  const std::size_t kept = listed.size();

  std::vector<std::pair<std::string, Config>> shuffled;
  for (const Family* family : families(problem, device.identity.kind)) {
    if (!glob_matches(filter.family_glob, family->name) || family->why_unsupported(problem)) continue;
    const Space space = family->space(problem, device);
    if (!has_axes(space, filter.values)) continue;
    if (auto point = space.default_point(); point && filter.values.empty())
      listed.push_back({family->name, *point});
    for (Parameters& point : space.sweep(filter.values)) {
      Config config{family->name, std::move(point)};
      shuffled.emplace_back(digest(to_string(config)), config);
    }
  }
  std::sort(shuffled.begin(), shuffled.end(), [](const auto& a, const auto& b) { return a.first < b.first; });
  for (auto& entry : shuffled) listed.push_back(std::move(entry.second));

  std::vector<Config> result;
  std::unordered_set<std::string> recipes;
  for (Config& config : listed) {
    const bool is_new = recipes.insert(lower(config, problem, device).digest()).second;
    if (is_new || result.size() < kept) result.push_back(std::move(config));
  }
  return result;
}

}  // namespace ft
