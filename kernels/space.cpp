#include "kernels/space.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/text.hpp"

namespace ft {
namespace {

bool contains(const std::vector<int>& values, int value) {
  return std::find(values.begin(), values.end(), value) != values.end();
}

}  // namespace

void Space::axis(std::string name, std::vector<int> values, int default_value) {
  defaults_[name] = default_value;
  axes_.push_back({std::move(name), std::move(values)});
}

void Space::optional_axis(std::string name, std::vector<int> values, int default_value) {
  axis(std::move(name), std::move(values), default_value);
  axes_.back().optional = true;
}

void Space::require(std::string reason, Rule holds) {
  requirements_.push_back({std::move(reason), std::move(holds)});
}

void Space::advise(Rule holds) {
  advice_.push_back(holds);
  prefer(std::move(holds));
}

void Space::prefer(Rule holds) { preferences_.push_back(std::move(holds)); }

std::optional<std::string> Space::axis_mismatch(const Parameters& parameters) const {
  for (const auto& given : parameters) {
    if (!defaults_.contains(given.first)) return fmt::format("it has no tunable \"{}\"", given.first);
  }
  for (const Axis& axis : axes_) {
    const auto given = parameters.find(axis.name);
    if (given == parameters.end() && axis.optional) continue;
    if (given == parameters.end()) return fmt::format("{} is missing", axis.name);
    if (contains(axis.values, given->second)) continue;
    std::vector<std::string> values;
    for (const int value : axis.values) values.push_back(std::to_string(value));
    return fmt::format("{} is {}, not one of {}", axis.name, given->second, join(values, ", "));
  }
  return {};
}

std::optional<std::string> Space::why_invalid(const Parameters& parameters) const {
  if (auto why = axis_mismatch(parameters)) return why;
  for (const Requirement& requirement : requirements_) {
    if (!requirement.holds(parameters)) return "it needs that " + requirement.reason;
  }
  return {};
}

bool Space::may_be_default(const Parameters& parameters) const {
  return !why_invalid(parameters) &&
         std::ranges::all_of(advice_, [&](const Rule& holds) { return holds(parameters); });
}

std::vector<Parameters> Space::valid_points(const std::vector<Axis>& narrowed) const {
  std::vector<Parameters> points{{}};
  for (const Axis& axis : axes_) {
    const auto limit =
        std::find_if(narrowed.begin(), narrowed.end(), [&](const Axis& a) { return a.name == axis.name; });
    std::vector<Parameters> extended;
    for (const Parameters& point : points) {
      for (const int value : axis.values) {
        if (limit == narrowed.end() || contains(limit->values, value))
          extended.emplace_back(point)[axis.name] = value;
      }
    }
    points = std::move(extended);
  }
  std::erase_if(points, [&](const Parameters& point) { return why_invalid(point).has_value(); });
  return points;
}

Parameters Space::with_defaults(Parameters fixed) const {
  fixed.insert(defaults_.begin(), defaults_.end());
  return fixed;
}

std::optional<Parameters> Space::default_point(const Parameters& fixed) const {
  Parameters wanted = with_defaults(fixed);
  if (may_be_default(wanted)) return wanted;
  if (axis_mismatch(wanted)) return {};

  std::vector<Axis> narrowed;
  for (const auto& [name, value] : fixed) narrowed.push_back({name, {value}});
  const auto distance = [&](const Parameters& point) {
    double sum = 0;
    for (const auto& [name, value] : point)
      sum += std::pow(std::log((value + 0.5) / (wanted[name] + 0.5)), 2);
    return sum;
  };
  std::vector<Parameters> points = valid_points(narrowed);
  const auto ill_advised = [&](const Parameters& point) { return !may_be_default(point); };
  if (!std::ranges::all_of(points, ill_advised)) std::erase_if(points, ill_advised);
  if (points.empty()) return {};
  return *std::min_element(points.begin(), points.end(),
                           [&](const auto& a, const auto& b) { return distance(a) < distance(b); });
}

std::vector<Parameters> Space::sweep(const std::vector<Axis>& narrowed) const {
  const std::vector<Parameters> valid = valid_points(narrowed);
  std::vector<Parameters> preferred;
  std::copy_if(valid.begin(), valid.end(), std::back_inserter(preferred), [&](const Parameters& point) {
    return std::all_of(preferences_.begin(), preferences_.end(),
                       [&](const Rule& holds) { return holds(point); });
  });
  return preferred.empty() && !narrowed.empty() ? valid : preferred;
}

}  // namespace ft
