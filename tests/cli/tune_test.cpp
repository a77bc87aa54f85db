// The commands that write tables: tune and merge.

#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

#include "core/files.hpp"
#include "operators/builtin.hpp"
#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

namespace fs = std::filesystem;

class Tune : public Tuning {
 protected:
  // The message, once it is plain that nothing was done.
  std::string refusal(const Finished& run) const {
    EXPECT_EQ(run.status, 2) << run.err;
    EXPECT_EQ(run.out, "");
    EXPECT_FALSE(fs::exists(table) || fs::exists(journal_path(table)));
    return run.err;
  }
};

TEST_F(Tune, WritesATableAndShowsEachFamily) {
  const Finished run = tune(workloads({small(8)}));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, testing::ContainsRegex("us +error [0-9.e-]+ +stock"));
  EXPECT_THAT(run.out, Says("winner", "tuned/floor"));
  const TableEntry entry = read_table_if_any(table, builtin_operators()).devices.at(0).entries.at(0);
  EXPECT_EQ(entry.name, "blur-8");
  EXPECT_LE(entry.time_us, entry.default_us);
  EXPECT_TRUE(entry.stock_us > 0 && entry.floor_us > 0 && entry.error <= 1);
}

TEST_F(Tune, RefusesABadWorkloadBeforeAnyWork) {
  const auto with = [&](const std::string& fields) { return refusal(tune(workloads({small(8), fields}))); };
  EXPECT_THAT(with(small(9) + ",'dwon':2"), Says("w.json: workloads[1].dwon is 2", "Did you mean \"down\"?"));
  EXPECT_THAT(with(small(9) + ",'up':0"), Says("w.json: workloads[1].up is 0", "Use 1"));
  EXPECT_THAT(with(small(9) + ",'padding':-5"),
              Says("w.json: workloads[1].padding is [-5, -5, -5, -5]", "Crop less"));
  EXPECT_THAT(with("'op':'upfirdn2d','shape':[4294967296,4294967296,2,2]"),
              Says("w.json: workloads[1].shape is [4294967296, 4294967296, 2, 2]", ".\n  "));
  EXPECT_THAT(refusal(tune(dir.write("cut.json", "{\"workloads\": [{\"op\": "))),
              Says("cut.json", "line 1", "cut-off"));
}

TEST_F(Tune, RefusesABadFlagBeforeAnyWork) {
  const std::string file = workloads({small(8)});
  EXPECT_THAT(refusal(firtune({"tune", file, "-o", dir / "missing/t.json"})),
              Says("--output", "missing/t.json", "Create the folder"));
  EXPECT_THAT(refusal(tune(file, {"--budget", "0"})), Says("--budget is 0", "above 0"));
  EXPECT_THAT(refusal(tune(file, {"--family", "nope"})), Says("--family is \"nope\"", "stock"));
  EXPECT_THAT(refusal(tune(file, {"--set", "tile_w=7"})), Says("--set is \"tile_w=7\"", "values among"));
  EXPECT_THAT(refusal(tune(file, {"--only", "x*"})), Says("--only is \"x*\"", "blur-8"));
}

TEST_F(Tune, SkipsAWorkloadTooBigForTheDevice) {
  const Finished run =
      tune(workloads({"'name':'vast','op':'upfirdn2d','shape':[999,999,2000,2000]", small(8)}));
  EXPECT_EQ(run.status, 3) << run.err;
  EXPECT_THAT(run.out, Says("vast: skipped", "GiB"));
  EXPECT_THAT(names_in(table), ElementsAre("blur-8"));
}

TEST_F(Tune, SkipsAVastInterpolationBeforeAnyWork) {
  const Finished run = tune(workloads(
      {small(8), "'name':'vast','op':'interpolate','mode':'bicubic','shape':[1,3,64,64],'size':1e6"}));
  EXPECT_EQ(run.status, 3) << run.err;
  EXPECT_THAT(run.out, testing::StartsWith("vast: skipped: it needs"));
}

TEST_F(Tune, KeepsOtherEntriesAndDevices) {
  TableEntry retired = sample_entry(20);
  retired.config.family = "long_gone";
  ASSERT_EQ(tune(workloads({small(8)})).status, 0);
  update_table(table, builtin_operators(), [&](Table& old) {
    old.devices.at(0).entries.push_back(retired);
    old.merge({kCard, {sample_entry(30)}});
  });
  ASSERT_EQ(tune(workloads({small(9)})).status, 0);
  EXPECT_THAT(names_in(table), UnorderedElementsAre("blur-8", "blur-9", "blur-20", "blur-30"));
}

TEST_F(Tune, LeavesAFileThatIsNoTableAlone) {
  const std::string text = read_file(workloads({small(8)}, "table.json"));
  const Finished run = tune(table);
  EXPECT_EQ(run.status, 2);
  EXPECT_THAT(run.err, Says("table.json", "not a dispatch table"));
  EXPECT_EQ(read_file(table), text);
}

TEST_F(Tune, AFullDiskLeavesTheOldTableAndWhatWasMeasured) {
  const std::string old_text = to_text(Table{{{kCard, {sample_entry(30)}}}});
  dir.write("table.json", old_text);
  const std::string file = workloads({small(8), small(9)});
  const Finished full =
      run_program(joined({"bash", "-c", "ulimit -f 3; exec \"$@\"", "-"}, tune_command(file)));
  EXPECT_EQ(full.status, 2);
  EXPECT_THAT(full.err, Says("table.json.journal", "free space"));
  EXPECT_EQ(read_file(table), old_text);

  const std::vector<JournalRecord> records = journal();
  ASSERT_FALSE(records.empty());
  const Finished again = tune(file);
  EXPECT_EQ(again.status, 0);
  const bool any_clean = std::any_of(records.begin(), records.end(), [](const JournalRecord& r) {
    return !r.outcome.conditions.disturbed();
  });
  EXPECT_EQ(again.err.find("results from") != std::string::npos, any_clean);
  EXPECT_THAT(names_in(table), UnorderedElementsAre("blur-8", "blur-9", "blur-30"));
}

using ThreadsFlag = Tuning;

TEST_F(ThreadsFlag, SetsTheCountOfTheCpu) {
  const std::string file = workloads({small(8)});
  const Finished run =
      firtune({"bench", file, "--device", "cpu", "--threads", "3", "--benchmark_repetitions=1",
               "--benchmark_filter=/selected/", "-o", dir / "results.json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(read_file(dir / "results.json"), testing::HasSubstr("\"processors\": \"3\""));
  EXPECT_EQ(tune(file, {"--threads", "0"}).status, 2);
}

TEST_F(ThreadsFlag, ReachesTheWorkerAndNoTimeIsReusedAcrossIt) {
  const std::string file = workloads({small(8)});
  for (const int threads : {3, 5}) {
    const std::size_t before = threads == 3 ? 0 : journal().size();
    const Finished run = tune(file, {"--threads", std::to_string(threads)});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, Not(Says("took ")));
    EXPECT_EQ(journal().at(before).threads, threads);
  }
  EXPECT_THAT(tune(file, {"--threads", "3"}).err, Says("took "));
}

// Keeps this thread, and the programs that it starts, on one core, and keeps that core busy.
class BusyCore {
 public:
  BusyCore() {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (std::jthread& spinner : spinners_) {
      spinner = std::jthread{[](const std::stop_token& stop) {
        while (!stop.stop_requested()) continue;
      }};
    }
  }
  ~BusyCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

 private:
  cpu_set_t allowed_{};
  std::array<std::jthread, 2> spinners_;
};

using BusyCpu = Tuning;

TEST_F(BusyCpu, MarksItsTimesAndLeavesTheDefault) {
  if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "this Linux keeps no count of waits";
  const std::string file = workloads({"'op':'upfirdn2d','shape':[1,4,256,256],'filter_shape':[4,4]"});
  const BusyCore busy;
  const Finished run = tune(file, {"--family", "stock"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, Says("the CPU was busy"));
  EXPECT_TRUE(journal().at(0).outcome.conditions.busy);
  EXPECT_EQ(read_table_if_any(table, builtin_operators()).devices.at(0).entries.at(0).config,
            journal().at(0).trial.config);
}

class Merge : public Tuning {
 protected:
  std::string file_of(const std::string& name, const DeviceTable& section) const {
    return dir.write(name, to_text(Table{{section}}));
  }
  Finished merge(const Words& words) const { return firtune(joined({"merge", "-o", table}, words)); }
  double first_time() const {
    return read_table_if_any(table, builtin_operators()).devices.at(0).entries.at(0).time_us;
  }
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
  EXPECT_EQ(read_table_if_any(table, builtin_operators()),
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
    tuned = read_table_if_any(table, builtin_operators()).devices.at(0);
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
