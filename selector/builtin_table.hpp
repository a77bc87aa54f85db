// What is built into the library: tables/h100.json, and the families.
#pragma once

#include "formats/table.hpp"
#include "kernels/catalog.hpp"

namespace ft {

const Catalog& builtin_catalog();

Table builtin_table();

// Only the entries of the problem's class. Parsing them all would take ten times as long as a first call.
const Table& builtin_table_for(const Problem& problem);

}  // namespace ft
