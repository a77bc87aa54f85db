#include "selector/builtin_table.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <span>

#include "core/files.hpp"
#include "operators/builtin.hpp"

namespace ft {

// One table per class, with the label of the class as its path. The build makes them with tables/split.cpp.
std::span<const EmbeddedFile> embedded_tables();

const Catalog& builtin_catalog() {
  static const auto& catalog = *new Catalog{builtin_operators(), builtin_families(), builtin_sources()};
  return catalog;
}

Table builtin_table() {
  Table table;
  for (const EmbeddedFile& part : embedded_tables()) {
    for (const DeviceTable& section :
         parse_table(part.text, "the built-in table", builtin_operators()).devices)
      table.merge(section);
  }
  return table;
}

const Table& builtin_table_for(const Problem& problem) {
  static std::mutex mutex;
  static auto& classes = *new std::map<std::string, Table>;  // a thread may plan while the process exits
  const std::string label = problem.class_label();
  const std::lock_guard lock{mutex};
  if (!classes.contains(label)) {
    const auto parts = embedded_tables();
    const auto part = std::ranges::find(parts, label, &EmbeddedFile::path);
    classes[label] =
        part == parts.end() ? Table{} : parse_table(part->text, "the built-in table", builtin_operators());
  }
  return classes.at(label);
}

}  // namespace ft
