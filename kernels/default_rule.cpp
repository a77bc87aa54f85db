#include "kernels/default_rule.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <locale>
#include <sstream>
#include <stdexcept>

#include "core/text.hpp"
#include "kernels/catalog.hpp"

namespace ft {
namespace {

std::string embedded_rule(const char* folder) {
  const auto files = embedded_kernels();
  const auto found =
      std::ranges::find(files, fmt::format("kernels/{}/default.rule", folder), &EmbeddedFile::path);
  if (found == files.end()) throw std::logic_error{fmt::format("kernels/{} has no default.rule", folder)};
  return std::string{found->text};
}

}  // namespace

DefaultRule::DefaultRule(const char* folder, OwnFacts own_facts)
    : DefaultRule{own_facts, embedded_rule(folder)} {}

DefaultRule::DefaultRule(OwnFacts own_facts, const std::string& text) : own_facts_{own_facts} {
  for (const std::string& row : split(text, '\n')) {
    std::istringstream words{row.substr(0, row.find('#'))};
    words.imbue(std::locale::classic());
    std::string verb;
    if (!(words >> verb)) continue;
    Line& line = lines_.emplace_back();
    line.amount = verb == "raise" ? 1 : verb == "lower" ? -1 : 0;
    bool understood = words >> line.family &&
                      (verb == "cost" ? !!(words >> line.amount) : line.amount != 0 && words >> line.tunable);
    for (std::string link; understood && words >> link;) {
      Condition& condition = line.conditions.emplace_back();
      std::string relation;
      understood = words >> condition.fact >> relation >> condition.limit &&
                   (link == "if" || link == "and") && (relation == "<" || relation == ">=");
      condition.below = relation == "<";
    }
    if (!understood) throw std::logic_error{"a default rule has the malformed line: " + row};
  }
}

std::vector<Family> DefaultRule::govern(std::vector<Family> families) const {
  for (Family& family : families) {
    if (family.device == DeviceKind::cuda) family.rule = this;
  }
  return families;
}

Facts DefaultRule::facts(const Problem& problem) const {
  const Tensor& input = problem.input();
  const Tensor& output = problem.output();
  const auto vector_bytes = [&](const Tensor& t) { return t.vector_bytes(t.inner_axis(problem.layout())); };
  const auto bytes = static_cast<double>(std::max<std::int64_t>(problem.bytes(), 1));
  Facts all{{"megabytes", bytes / 1e6},
            {"multiply_adds_per_byte", problem.multiply_adds() / bytes},
            {"element_bytes", size_of(problem.dtype())},
            {"channels_last", problem.layout() == Layout::nhwc},
            {"channels", input.channels()},
            {"planes", input.planes()},
            {"input_width", input.width()},
            {"input_vector_bytes", vector_bytes(input)},
            {"output_width", output.width()},
            {"output_height", output.height()},
            {"output_vector_bytes", vector_bytes(output)},
            {"million_outputs", static_cast<double>(output.elements()) / 1e6}};
  all.merge(own_facts_(problem));
  return all;
}

bool DefaultRule::Line::holds(const Facts& facts) const {
  return std::ranges::all_of(conditions, [&](const Condition& condition) {
    return (facts.at(condition.fact).value < condition.limit) == condition.below;
  });
}

std::optional<int> DefaultRule::total(const Facts& facts, const std::string& family,
                                      const std::string& tunable) const {
  std::optional<int> sum;
  for (const Line& line : lines_) {
    if (line.family == family && line.tunable == tunable)
      sum = sum.value_or(0) + (line.holds(facts) ? line.amount : 0);
  }
  return sum;
}

std::optional<int> DefaultRule::cost(const Facts& facts, const std::string& family) const {
  return total(facts, family, "");
}

Parameters DefaultRule::adjusted(Facts facts, const std::string& family, const Space& space,
                                 const Parameters& start) const {
  if (facts.contains(kFewKernels) && facts.at(kFewKernels).value != 0) return start;
  facts.insert(start.begin(), start.end());
  Parameters point = start;
  for (const Axis& axis : space.axes())
    point[axis.name] = moved(axis, start.at(axis.name), total(facts, family, axis.name).value_or(0));
  return space.may_be_default(point) ? point : start;
}

int moved(const Axis& axis, int value, int steps) {
  const std::ptrdiff_t place = std::ranges::find(axis.values, value) - axis.values.begin();
  return axis.values[std::clamp<std::ptrdiff_t>(place + steps, 0, std::ssize(axis.values) - 1)];
}

}  // namespace ft
