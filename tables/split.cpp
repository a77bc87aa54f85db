// firtune_split_table TABLE OUTPUT.cpp: a step of the build, which embeds the built-in table as one small
// table per class. A program's first call then parses only the class that it needs.

#include <fmt/format.h>

#include <cstdio>
#include <map>

#include "core/files.hpp"
#include "formats/table.hpp"
#include "operators/builtin.hpp"

namespace ft {
namespace {

std::string source_for(const Table& table) {
  std::map<std::string, Table> classes;
  for (const DeviceTable& section : table.devices) {
    std::map<std::string, std::vector<TableEntry>> entries;
    for (const TableEntry& entry : section.entries) entries[entry.problem.class_label()].push_back(entry);
    for (auto& [label, same_class] : entries)
      classes[label].devices.emplace_back(section).entries = std::move(same_class);
  }
  std::string files;
  for (const auto& [label, part] : classes)
    files += fmt::format("      {{\"{}\", R\"embedded({})embedded\"}},\n", label, to_text(part));
  return fmt::format(R"(#include <array>
#include <span>

#include "core/files.hpp"

namespace ft {{

std::span<const EmbeddedFile> embedded_tables() {{
  static const std::array<EmbeddedFile, {}> files{{{{
{}  }}}};
  return files;
}}

}}  // namespace ft
)",
                     classes.size(), files);
}

}  // namespace
}  // namespace ft

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument{"usage: firtune_split_table TABLE OUTPUT.cpp"};
  const ft::Table table = ft::parse_table(ft::read_file(argv[1]), argv[1], ft::builtin_operators());
  ft::write_file_atomically(argv[2], ft::source_for(table), ft::Durability::cache);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
