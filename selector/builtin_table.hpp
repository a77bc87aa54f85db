// tables/h100.json, which is built into the library.
#pragma once

#include <string_view>

#include "formats/table.hpp"

namespace ft {

std::string_view builtin_table_text();

// The entries of the problem's class. All of them would take ten times as long to read as a first call does.
const Table& builtin_table_for(const Problem& problem);

}  // namespace ft
