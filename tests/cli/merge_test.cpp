#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

using testing::ElementsAre;

class Merge : public Tuning {
 protected:
  std::string file_of(const std::string& name, const DeviceTable& section) const {
    return dir.write(name, to_text(Table{{section}}));
  }
  Finished merge(const Words& words) const { return firtune(joined({"merge", "-o", table}, words)); }
  double first_time() const { return read_table_if_any(table).devices.at(0).entries.at(0).time_us; }
};

TEST_F(Merge, FourShardsHoldTheSameProblemsAsOneRun) {
  const std::string file = workloads({small(5), small(6), small(7), small(8), small(9), small(10)});
  ASSERT_EQ(tune(file).status, 0);
  const Words whole = names_in(table);
  std::filesystem::remove(table);
  Words shards;
  for (int i = 0; i < 4; ++i) {
    shards.push_back(dir / std::to_string(i));
    const std::string part = fmt::format("{}/4", i);
    ASSERT_EQ(firtune({"tune", file, "-o", shards.back(), "--device", "cpu", "--shard", part}).status, 0);
    EXPECT_THAT(names_in(shards.back()).size(), testing::AnyOf(1, 2));
  }
  ASSERT_EQ(merge(shards).status, 0);
  EXPECT_THAT(names_in(table), testing::UnorderedElementsAreArray(whole));
}

TEST_F(Merge, AShardWithNothingToDoWritesAnEmptyTable) {
  ASSERT_EQ(tune(workloads({small(8)}), {"--shard", "3/4"}).status, 0);
  EXPECT_EQ(read_file(table), to_text(Table{}));
  EXPECT_THAT(tune(workloads({small(8)}), {"--shard", "4/4"}).err, Says("--shard is \"4/4\"", "0/4"));
}

TEST_F(Merge, JoinsDevicesAndKeepsWhatTheOutputHad) {
  file_of("table.json", {kCard, {sample_entry(7)}});
  const std::string a = file_of("a.json", {kCard, {sample_entry(7), sample_entry(8)}});
  const Finished run = merge({a, file_of("b.json", {kOtherCard, {sample_entry(8, 9)}}), a});
  EXPECT_EQ(run.status, 0);
  EXPECT_EQ(run.err, "");
  EXPECT_EQ(read_table_if_any(table),
            (Table{{{kCard, {sample_entry(7), sample_entry(8)}}, {kOtherCard, {sample_entry(8, 9)}}}}));
}

TEST_F(Merge, RefusesAClashUnlessToldWhichStays) {
  DeviceIdentity upgraded = kCard;
  upgraded.toolchain = "nvrtc 13.1";
  const Words both{file_of("a.json", {kCard, {sample_entry(8, 2)}}),
                   file_of("b.json", {upgraded, {sample_entry(8, 3)}})};
  const Finished refused = merge(both);
  EXPECT_EQ(refused.status, 2);
  EXPECT_THAT(refused.err, Says("b.json", "blur-8", "a.json", "--prefer"));
  EXPECT_FALSE(std::filesystem::exists(table));

  EXPECT_THAT(merge(joined(both, {"--prefer", "faster"})).err,
              Says("blur-8", "dropped tiled:tile_w=64 (3 us)"));
  EXPECT_EQ(first_time(), 2);
  EXPECT_THAT(merge(joined(both, {"--prefer", "last"})).err, Says("dropped tiled:tile_w=64 (2 us)"));
  EXPECT_EQ(first_time(), 3);
}

// Made for the CPU, so that this release can run it.
class MergeOfTuned : public Merge {
 protected:
  void SetUp() override {
    ASSERT_EQ(tune(workloads({small(8)}), {"--family", "stock"}).status, 0);
    tuned = read_table_if_any(table).devices.at(0);
    held = tuned.entries.at(0);
    held.time_us = 100;
    rival = held;
    rival.config = {"stock", {}};
    for (const JournalRecord& record : journal()) {
      if (record.trial.stage == Stage::sweep && record.trial.config != held.config)
        rival.config = record.trial.config;
    }
  }

  // Whether the table, which has `held`, stays byte for byte.
  bool stays(const Words& flags = {"--prefer", "faster"}) const {
    const std::string text = "// reviewed\n" + to_text(Table{{{tuned.device, {held}}}});
    dir.write("table.json", text);
    EXPECT_EQ(merge(joined({file_of("a.json", {tuned.device, {rival}})}, flags)).status, 0);
    return read_file(table) == text;
  }

  DeviceTable tuned;
  TableEntry held;
  TableEntry rival;
};

TEST_F(MergeOfTuned, FasterMeansClearlyFasterAmongThoseThatRun) {
  rival.time_us = 98;
  EXPECT_TRUE(stays());
  rival.time_us = 96;
  EXPECT_FALSE(stays());
  rival.time_us = 200;
  held.fingerprint = "stale";
  EXPECT_TRUE(stays());
  rival.config = held.config;
  EXPECT_FALSE(stays()) << "the same configuration, checked on today's source";
  held.config.family = "long_gone";
  EXPECT_FALSE(stays());
}

TEST_F(MergeOfTuned, AFailedEntryGivesWayToAnyButACopyOfItself) {
  const TableEntry copy = held;
  mark_failed(held);
  EXPECT_FALSE(stays({}));
  rival = copy;
  EXPECT_TRUE(stays({"--prefer", "last"}));
  std::swap(held, rival);
  EXPECT_FALSE(stays());
}

TEST_F(Merge, AMissingOrEmptyShardChangesNothing) {
  file_of("table.json", {kCard, {sample_entry(7)}});
  for (const std::string& bad : {dir / "missing.json", dir.write("empty.json", "")}) {
    const Finished run = merge({file_of("a.json", {kCard, {sample_entry(8)}}), bad});
    EXPECT_EQ(run.status, 2);
    EXPECT_THAT(run.err, Says(bad));
    EXPECT_THAT(names_in(table), ElementsAre("blur-7"));
  }
}

}  // namespace
}  // namespace ft
