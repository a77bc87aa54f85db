// An operator's default on a GPU, by the rule that rules/fit.py wrote to kernels/OPERATOR/default.rule.
// docs/development/rules.md has the format.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/family.hpp"

namespace ft {

struct Fact {
  template <class Number>
  Fact(Number number) : value{static_cast<double>(number)} {}  // NOLINT(google-explicit-constructor)

  double value;
};

// What a rule may ask about a problem, by name.
using Facts = std::map<std::string_view, Fact>;

// Where this fact is there and true, a rule takes no steps, since each might need another kernel.
inline constexpr std::string_view kFewKernels = "few_kernels";

class DefaultRule {
 public:
  // Gives the facts that only this operator has.
  using OwnFacts = Facts (*)(const Problem&);

  // The embedded rule of that folder of kernels/.
  DefaultRule(const char* folder, OwnFacts own_facts);
  DefaultRule(OwnFacts own_facts, const std::string& text);

  // The same families, with those for a GPU under this rule, which must outlive them.
  [[nodiscard]] std::vector<Family> govern(std::vector<Family> families) const;

  [[nodiscard]] Facts facts(const Problem& problem) const;
  // The sum of the family's `cost` lines that hold. None where it has no such line.
  [[nodiscard]] std::optional<int> cost(const Facts& facts, const std::string& family) const;
  // `start`, a valid point of the family's space, after the lines that hold; or unchanged, if that would not
  // be valid.
  [[nodiscard]] Parameters adjusted(Facts facts, const std::string& family, const Space& space,
                                    const Parameters& start) const;

 private:
  struct Condition {
    std::string fact;
    bool below;  // or else at least
    double limit;
  };

  struct Line {
    std::string family;
    std::string tunable;  // empty in a `cost` line
    int amount = 0;       // of steps, or of cost
    std::vector<Condition> conditions;

    [[nodiscard]] bool holds(const Facts& facts) const;
  };

  [[nodiscard]] std::optional<int> total(const Facts& facts, const std::string& family,
                                         const std::string& tunable) const;

  OwnFacts own_facts_;
  std::vector<Line> lines_;
};

// The value so many places on among the axis's, or the end one.
int moved(const Axis& axis, int value, int steps);

}  // namespace ft
