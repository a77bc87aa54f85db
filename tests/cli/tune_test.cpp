#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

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
  const TableEntry entry = read_table_if_any(table).devices.at(0).entries.at(0);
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

TEST_F(Tune, SkipsAVastResizeBeforeAnyWork) {
  const Finished run = tune(workloads(
      {small(8), "'name':'vast','op':'interpolate','mode':'bicubic','shape':[1,3,64,64],'size':1e6"}));
  EXPECT_EQ(run.status, 3) << run.err;
  EXPECT_THAT(run.out, testing::StartsWith("vast: skipped: it needs"));
}

TEST_F(Tune, KeepsOtherEntriesAndDevices) {
  TableEntry retired = sample_entry(20);
  retired.config.family = "long_gone";
  ASSERT_EQ(tune(workloads({small(8)})).status, 0);
  update_table(table, [&](Table& old) {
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

}  // namespace
}  // namespace ft
