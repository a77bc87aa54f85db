// Whether one problem is so like another that what won there is a better guess than the default rule.
#pragma once

#include "core/problem.hpp"

namespace ft {

// The factors by which two problems may differ. docs/reference/selector.md gives the limits and their reason.
struct Likeness {
  double lengths = 1.6;
  double bytes = 2;
};

inline constexpr Likeness kNearlyTheSame{.lengths = 1.1, .bytes = 1.25};
inline constexpr Likeness kTheSameSizes{.lengths = 1, .bytes = 1};

// For two problems of one class.
bool resembles(const Problem& a, const Problem& b, const Likeness& likeness = {});

}  // namespace ft
