#include "selector/api/calls.hpp"
#include "selector/builtin_catalog.hpp"

namespace ft {

const Catalog& api_catalog() { return builtin_catalog(); }

}  // namespace ft
