// A family's search space for one problem. The tuner enumerates it; the selector checks entries against it.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/config.hpp"

namespace ft {

// The values do not depend on the problem, so that an entry is retired or not for all problems alike.
struct Axis {
  std::string name;
  std::vector<int> values;
  bool optional = false;
};

class Space {
 public:
  using Rule = std::function<bool(const Parameters&)>;

  // `default_value` is one of `values`.
  void axis(std::string name, std::vector<int> values, int default_value);
  // An axis that a point may leave out, as entries stored before it existed do. The family then takes its
  // first value.
  void optional_axis(std::string name, std::vector<int> values, int default_value);
  // Where `holds` is false the kernel cannot run. Rules are tried in order, so one may rely on those before.
  void require(std::string reason, Rule holds);
  // Where `holds` is false the kernel runs, but so slowly that it is neither a default nor swept.
  void advise(Rule holds);
  // Where `holds` is false the kernel runs, but is not worth a sweep's time.
  void prefer(Rule holds);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  // The first tunable in `parameters` that is unknown, missing or not one of its axis's values, as a message.
  [[nodiscard]] std::optional<std::string> axis_mismatch(const Parameters& parameters) const;
  // Why the point is not valid: its axis_mismatch, or the first requirement that it breaks.
  [[nodiscard]] std::optional<std::string> why_invalid(const Parameters& parameters) const;
  // Whether the point is valid, and goes against no advice.
  [[nodiscard]] bool may_be_default(const Parameters& parameters) const;

  // `fixed`, and the default value of every other axis. The point may not be valid.
  [[nodiscard]] Parameters with_defaults(Parameters fixed) const;
  // The valid point nearest to the default values, among those that agree with `fixed`. It goes against
  // advice only where all of those do.
  [[nodiscard]] std::optional<Parameters> default_point(const Parameters& fixed = {}) const;
  // The valid and preferred points. An axis in `narrowed` takes only the values given there; where that
  // leaves no preferred point, the valid ones are taken.
  [[nodiscard]] std::vector<Parameters> sweep(const std::vector<Axis>& narrowed = {}) const;

 private:
  struct Requirement {
    std::string reason;
    Rule holds;
  };

  [[nodiscard]] std::vector<Parameters> valid_points(const std::vector<Axis>& narrowed) const;

  std::vector<Axis> axes_;
  Parameters defaults_;
  std::vector<Requirement> requirements_;
  std::vector<Rule> advice_, preferences_;
};

}  // namespace ft
