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

  // `wish` is the default rule's value, one of `values`.
  void axis(std::string name, std::vector<int> values, int wish);
  // One that a point may leave out, as entries from before it existed do. The family then takes its first
  // value.
  void optional_axis(std::string name, std::vector<int> values, int wish);
  // Where `holds` is false the kernel cannot run. Rules are tried in order, so one may rely on those before.
  void require(std::string reason, Rule holds);
  // Where `holds` is false the kernel runs, but is not worth a sweep's time.
  void prefer(Rule holds);

  [[nodiscard]] const std::vector<Axis>& axes() const { return axes_; }

  // Why `parameters` is no point of the axes, if it is none.
  [[nodiscard]] std::optional<std::string> stranger(const Parameters& parameters) const;
  // Why it is no point, or the reason of the first requirement that it breaks.
  [[nodiscard]] std::optional<std::string> refusal(const Parameters& parameters) const;

  // The wishes, with `fixed` in place of some. It may not be valid.
  [[nodiscard]] Parameters wished(Parameters fixed) const;
  // The valid point nearest to the wishes, among those that agree with `fixed`.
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
  Parameters wishes_;
  std::vector<Requirement> requirements_;
  std::vector<Rule> preferences_;
};

}  // namespace ft
