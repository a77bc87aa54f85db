// firtune merge

#include <fmt/format.h>

#include "cli/console.hpp"
#include "cli/setup.hpp"
#include "core/files.hpp"
#include "formats/table_file.hpp"
#include "formats/table_union.hpp"

namespace ft {
namespace {

Prefer parse_preference(const std::string& text) {
  if (text.empty()) return Prefer::neither;
  if (text == "faster") return Prefer::faster;
  if (text == "last") return Prefer::last;
  throw InputError{{.field = "--prefer",
                    .value = fmt::format("\"{}\"", text),
                    .expected = "faster or last",
                    .remedy = "Leave it out to have a clash refused."}};
}

}  // namespace

Exit run_merge(const MergeArguments& arguments) {
  check_writable(arguments.output, "--output");
  TableUnion all{parse_preference(arguments.prefer)};
  std::string written;
  update_table(arguments.output, [&](Table& table) {
    all.add(std::move(table), arguments.output);
    for (const std::string& path : arguments.tables) all.add(parse_table(read_file(path), path), path);
    table = all.table();
    for (const DeviceTable& section : table.devices) {
      written += fmt::format("  {} for {}\n", section.entries.size(), describe(section.device));
    }
  });
  for (const std::string& sentence : all.dropped()) tell(sentence);
  print(fmt::format("Entries in {}:\n{}", arguments.output, written.empty() ? "  none\n" : written));
  return kFine;
}

}  // namespace ft
