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
  const Catalog catalog = make_catalog({});
  const auto state_of = [&](const TableEntry& entry, const DeviceIdentity& device) {
    if (why_retired(entry, device, catalog)) return EntryState::retired;
    const Family& family = *catalog.find(entry.config.family, entry.problem, device.kind);
    return entry.fingerprint == catalog.fingerprint(family) ? EntryState::checked : EntryState::stale;
  };
  TableUnion all{parse_preference(arguments.prefer), state_of};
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
