// Tables and journals of version 1, in which some tunables had other names.

#include <gmock/gmock.h>

#include "formats/journal.hpp"
#include "formats/table.hpp"
#include "selector/builtin_catalog.hpp"
#include "selector/lookup.hpp"
#include "tests/support/problems.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

using testing::HasSubstr;

const std::string kReleasedGpuTable = "tests/released/0.1.0/h100.json";

TEST(Version1, EveryEntryOfATableStillRuns) {
  const Table table = read_table_if_any(kReleasedGpuTable, builtin_catalog().operators());
  const DeviceTable& section = table.devices.at(0);
  ASSERT_EQ(section.entries.size(), 11U);  // one of each family that wins
  for (const TableEntry& entry : section.entries) {
    EXPECT_EQ(builtin_catalog().why_cannot_run(entry.config, entry.problem, {section.device, 132, 227 << 10}),
              std::nullopt)
        << entry.name;
  }
}

TEST(Version1, ATableIsUpgradedByItsFirstChangeAndKeepsItsComments) {
  const Operators& operators = builtin_catalog().operators();
  const ScratchDir dir;
  std::string text = read_file(kReleasedGpuTable);
  text.insert(text.find("\"loop_major\"") + 12, " /* \"loop_major\": as it was */");
  const std::string path = dir.write("table.json", text);
  update_table(path, operators, [](Table&) {});
  EXPECT_EQ(read_file(path), text);

  Table expected = parse_table(text, path, operators);
  expected.devices[0].entries[0].error = 0.125;
  update_table(path, operators, [&](Table& table) { table = expected; });
  EXPECT_EQ(read_table_if_any(path, operators), expected);
  EXPECT_THAT(read_file(path), HasSubstr("\"version\": 2"));
  EXPECT_THAT(read_file(path), HasSubstr("\"tiles_per_block\" /* \"loop_major\": as it was */:"));
}

TEST(Version1, AJournalLineGetsTodaysNamesForItsKindOfDevice) {
  const auto line = [](const std::string& kind) {
    return json_text(
        "{'version':1,'workload':'w','stage':'final','heat':'a/"
        "1','family':'channels','parameters':{'loop_minor':64},"
        "'fingerprint':'0','status':'ok','problem':{'op':'upfirdn2d','shape':[1,1,1,1]},"
        "'device':{'kind':'" +
        kind + "','name':'','architecture':'','toolchain':''}}\n");
  };
  const ScratchDir dir;
  std::vector<std::string> read;
  const auto take = [&](const JournalRecord& record) {
    read.push_back(to_string(record.trial.config) + " " + record.trial.round);
  };
  read_journal(dir.write("t.journal", line("cpu") + line("cuda")), builtin_catalog().operators(), take, {});
  EXPECT_THAT(read, testing::ElementsAre("channels:tile_c=64 a/1", "channels:loop_minor=64 a/1"));
}

}  // namespace
}  // namespace ft
