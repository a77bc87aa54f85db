// The operators, families and rules that are built into the library.
#pragma once

#include "kernels/catalog.hpp"

namespace ft {

const Catalog& builtin_catalog();

}  // namespace ft
