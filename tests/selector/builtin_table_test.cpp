#include <gtest/gtest.h>

#include <algorithm>

#include "core/files.hpp"
#include "operators/builtin.hpp"
#include "selector/builtin_table.hpp"
#include "selector/selector.hpp"
#include "tests/support/families.hpp"

namespace ft {
namespace {

constexpr const char* kWayOut = "See \"After a change to a kernel\" in docs/development/built-in-table.md.";

Table whole_table() { return load_table("tables/h100.json", builtin_operators()); }

TEST(BuiltinTable, IsLaidOutAsFirtuneWritesIt) {
  EXPECT_TRUE(to_text(whole_table()) == read_file("tables/h100.json")) << kWayOut;
}

const DeviceInfo kTunedCard{{DeviceKind::cuda, "NVIDIA H100 80GB HBM3", "sm_90"}, 132, 227 << 10};

std::vector<TableEntry> all_entries() { return whole_table().entries_for(kTunedCard.identity); }

TEST(BuiltinTable, IsEmbeddedWhole) {
  const std::vector<TableEntry> embedded = builtin_table().entries_for(kTunedCard.identity);
  const std::vector<TableEntry> stored = all_entries();
  EXPECT_TRUE(std::is_permutation(embedded.begin(), embedded.end(), stored.begin(), stored.end()));
}

std::string fingerprint_of(const TableEntry& entry, const Catalog& catalog) {
  return catalog.fingerprint(entry.config, entry.problem, kTunedCard);
}

TEST(BuiltinTable, GivesEachEntryForItsProblemAndCallsItCheckedOnlyOnTodaysSource) {
  const Catalog& catalog = test_catalog();
  const Selector selector{catalog, {}, {}};
  const std::vector<TableEntry> entries = all_entries();
  ASSERT_FALSE(entries.empty());
  for (const TableEntry& entry : entries) {
    const Choice choice = selector.lookup().choose(entry.problem, kTunedCard, false);
    ASSERT_TRUE(choice.config == entry.config && choice.match == Match::exact && choice.from_fallback)
        << entry.name << ". " << kWayOut;
    ASSERT_EQ(choice.checked, entry.fingerprint == fingerprint_of(entry, catalog)) << entry.name;
  }
}

TEST(BuiltinTable, GoesStaleWithAHeaderThatAllKernelsInclude) {
  Sources sources = builtin_sources();
  sources.add(std::array{EmbeddedFile{"kernels/common/portable.cuh", "edited"}});
  const Catalog edited{builtin_operators(), builtin_families(), sources};
  for (const TableEntry& entry : all_entries()) {
    ASSERT_NE(fingerprint_of(entry, edited), fingerprint_of(entry, test_catalog())) << entry.name;
  }
}

}  // namespace
}  // namespace ft
