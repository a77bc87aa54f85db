// What is built into the library: tables/h100.json, and the families.
#pragma once

#include <string_view>

#include "formats/table.hpp"
#include "kernels/catalog.hpp"

namespace ft {

const Catalog& builtin_catalog();

std::string_view builtin_table_text();

// The entries of the problem's class. All of them would take ten times as long to read as a first call does.
const Table& builtin_table_for(const Problem& problem);

}  // namespace ft
