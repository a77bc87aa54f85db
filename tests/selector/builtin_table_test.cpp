#include "selector/builtin_table.hpp"

#include <gtest/gtest.h>

#include <set>

#include "selector/selector.hpp"
#include "tests/support/families.hpp"

namespace ft {
namespace {

constexpr const char* kWayOut = "See \"After a change to a kernel\" in docs/tables.md.";

Table whole_table() { return parse_table(builtin_table_text(), "tables/h100.json"); }

TEST(BuiltinTable, IsLaidOutAsFirtuneWritesIt) {
  EXPECT_TRUE(to_text(whole_table()) == builtin_table_text()) << kWayOut;
}

TEST(BuiltinTable, GivesEachEntryForItsProblemCheckedOnTodaysSource) {
  const Selector selector{test_catalog(), {}, {}};
  std::set<std::string> stale;
  for (const DeviceTable& section : whole_table().devices) {
    for (const TableEntry& entry : section.entries) {
      const Choice choice = selector.lookup().choose(entry.problem, {section.device, 132, 227 << 10}, false);
      if (choice.match != Match::exact || !choice.checked) stale.insert(entry.config.family);
    }
  }
  EXPECT_EQ(stale, std::set<std::string>{})
      << "These families have changed since the table was checked. " << kWayOut;
}

}  // namespace
}  // namespace ft
