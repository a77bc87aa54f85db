// Stock, default and tuned times against the copy floor.
#pragma once

#include <string>
#include <vector>

#include "formats/table.hpp"

namespace ft {

// A row per entry, then the geometric means as multiples of the floor.
std::string tuning_summary(const std::vector<TableEntry>& entries);

}  // namespace ft
