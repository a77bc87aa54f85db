#include "selector/builtin_catalog.hpp"

#include "operators/builtin.hpp"

namespace ft {

const Catalog& builtin_catalog() {
  // Never destroyed, since a thread may plan while the process exits.
  static const auto& catalog = *new Catalog{builtin_operators(), builtin_families(), builtin_sources()};
  return catalog;
}

}  // namespace ft
