#include "selector/builtin_table.hpp"

#include <map>
#include <mutex>
#include <span>

#include "core/embedded.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_tables();

const Catalog& builtin_catalog() {
  static const auto& catalog = *new Catalog{builtin_families(), builtin_sources()};
  return catalog;
}

std::string_view builtin_table_text() { return embedded_tables().front().text; }

const Table& builtin_table_for(const Problem& problem) {
  static std::mutex mutex;
  static auto& classes = *new std::map<std::string, Table>;  // a thread may plan while the process exits
  const std::string label = problem.class_label();
  const std::lock_guard lock{mutex};
  if (!classes.contains(label)) {
    // A name that is made from a problem starts with its class.
    classes[label] = parse_table(excerpt(builtin_table_text(), label + "-"), "the built-in table");
  }
  return classes.at(label);
}

}  // namespace ft
