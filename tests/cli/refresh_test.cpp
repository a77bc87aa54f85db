#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

// A tuned table of two entries, as an earlier release would have left it.
class Refresh : public Tuning {
 protected:
  void SetUp() override {
    ASSERT_EQ(tune(workloads({small(8), small(9)})).status, 0);
    fresh = read_table_if_any(table).devices.at(0);
    update_table(table, [](Table& old) {
      old.devices[0].device.toolchain = "an older one";
      for (TableEntry& entry : old.devices[0].entries) entry.fingerprint = "stale";
      old.merge({kCard, {sample_entry(30)}});
    });
  }

  Finished refresh(const Words& more = {}, const std::string& program = "firtune") const {
    return run_program(
        joined({built_program(program), "verify", "--refresh", "--table", table, "--device", "cpu"}, more));
  }

  DeviceTable fresh;
};

TEST_F(Refresh, RestampsThisDevicesEntriesAndChangesNothingElse) {
  const Words explain{"explain", dir / "w.json", "--table", table, "--device", "cpu", "--json"};
  EXPECT_THAT(firtune(explain).out, Not(Says("\"checked\": true")));
  const Finished run = refresh();
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(read_table_if_any(table), (Table{{{kCard, {sample_entry(30)}}, fresh}}));
  EXPECT_THAT(firtune(explain).out, Not(Says("\"checked\": false")));
}

TEST_F(Refresh, TakesOnlyTheWorkloadsNamed) {
  EXPECT_THAT(refresh({workloads({small(9)})}).out, Says("blur-9", "1 restamped"));
  EXPECT_EQ(read_table_if_any(table).devices.at(0).entries.at(0).fingerprint, "stale");
  EXPECT_THAT(refresh({"--only", "*-8"}).out, Says("blur-8", "1 restamped"));
  EXPECT_EQ(refresh({"--only", "none"}).status, 3);
}

TEST_F(Refresh, LeavesARetiredEntryAsItIs) {
  update_table(table, [](Table& old) { old.devices[0].entries[0].config = {"long_gone", {}}; });
  const TableEntry before = read_table_if_any(table).devices.at(0).entries.at(0);
  const Finished retired = refresh();
  EXPECT_EQ(retired.status, 3);
  EXPECT_THAT(retired.out, Says("retired  blur-8", "1 restamped"));
  EXPECT_EQ(read_table_if_any(table).devices.at(0).entries.at(0), before);
}

TEST_F(Refresh, ProbesAsTuneDoesWithInfinitiesAndNans) {
  update_table(table, [](Table& old) { old.devices[0].entries[0].config = {"spreads_nan", {}}; });
  EXPECT_THAT(refresh({}, "firtune_planted").out, Says("FAILED   blur-8", "with infinities and NaNs"));
}

TEST_F(Refresh, AnEntryThatFailsKeepsItsLinesButNeverRunsAgain) {
  update_table(table, [](Table& old) { old.devices[0].entries[0].config = {"fault_abort", {}}; });
  std::string text = read_file(table);
  text.insert(text.find("\"fingerprint"), "/* found by hand */ ");
  dir.write("table.json", text);
  const Words explain{
      built_program("firtune_planted"), "explain", dir / "w.json", "--table", table, "--device=cpu"};
  ASSERT_THAT(run_program(explain).out, Says("fault_abort"));

  const Finished failed = refresh({"--only", "blur-8"}, "firtune_planted");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, Says("FAILED   blur-8", "0 restamped"));
  EXPECT_EQ(read_file(table), text.insert(text.find("fault_abort"), "failed:"));
  EXPECT_EQ(journal().back().outcome.status, Status::crashed);
  EXPECT_THAT(run_program(explain).out, AllOf(Says("blur-8"), Not(Says("fault_abort"))));
  EXPECT_THAT(refresh({}, "firtune_planted").out, Says("retired  blur-8", "failed an earlier check"));

  ASSERT_EQ(tune(dir / "w.json").status, 0);
  EXPECT_THAT(read_file(table), AllOf(Says("/* found by hand */"), Not(Says("fault_abort"))));
}

}  // namespace
}  // namespace ft
