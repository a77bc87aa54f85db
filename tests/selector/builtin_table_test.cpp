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

const DeviceInfo kH100{{DeviceKind::cuda, "NVIDIA H100 80GB HBM3", "sm_90"}, 132, 227 << 10};

std::vector<TableEntry> all_entries() { return whole_table().entries_for(kH100.identity); }

// The families of the entries that the selector does not give, or that were checked on other source.
std::set<std::string> stale_families(const Catalog& catalog) {
  const Selector selector{catalog, {}, {}};
  std::set<std::string> stale;
  for (const TableEntry& entry : all_entries()) {
    const Choice choice = selector.lookup().choose(entry.problem, kH100, false);
    const Family* family = catalog.find(entry.config.family, entry.problem, DeviceKind::cuda);
    const bool given = choice.config == entry.config && choice.match == Match::exact && choice.from_fallback;
    if (!given || !choice.checked || entry.fingerprint != catalog.fingerprint(*family))
      stale.insert(entry.config.family);
  }
  return stale;
}

TEST(BuiltinTable, GivesEachEntryForItsProblemCheckedOnTodaysSource) {
  ASSERT_FALSE(all_entries().empty());
  EXPECT_EQ(stale_families(test_catalog()), std::set<std::string>{})
      << "These families have changed since the table was checked. " << kWayOut;
}

TEST(BuiltinTable, GoesStaleWithAHeaderThatAllKernelsInclude) {
  Sources sources = builtin_sources();
  sources.add(std::array{EmbeddedFile{"kernels/common/portable.cuh", "edited"}});
  std::set<std::string> all;
  for (const TableEntry& entry : all_entries()) all.insert(entry.config.family);
  EXPECT_EQ(stale_families({builtin_families(), sources}), all);
}

}  // namespace
}  // namespace ft
