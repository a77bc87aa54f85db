// The tables in tables/, which are built into the library.
#pragma once

#include "formats/table.hpp"

namespace ft {

// All of them as one, parsed at the first call.
const Table& builtin_table();

}  // namespace ft
