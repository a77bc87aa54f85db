#include "selector/api/calls.hpp"
#include "selector/builtin_table.hpp"

namespace ft {

const Catalog& api_catalog() { return builtin_catalog(); }

}  // namespace ft
