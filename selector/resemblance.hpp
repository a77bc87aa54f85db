// Whether one problem is so like another that what won there is a better guess than the default rule.
#pragma once

#include "core/problem.hpp"

namespace ft {

// For two problems of one class. docs/tables.md gives the limits and their reason.
bool resembles(const Problem& a, const Problem& b);

}  // namespace ft
