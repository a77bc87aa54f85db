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

TEST_F(Refresh, KeepsButDoesNotStampAnEntryThatIsRetiredOrFails) {
  update_table(table, [](Table& old) { old.devices[0].entries[0].config = {"fault_abort", {}}; });
  const TableEntry before = read_table_if_any(table).devices.at(0).entries.at(0);
  const Finished retired = refresh();
  EXPECT_EQ(retired.status, 3);
  EXPECT_THAT(retired.out, Says("retired  blur-8", "1 restamped"));
  const Finished failed = refresh({}, "firtune_planted");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, Says("FAILED   blur-8", "1 restamped"));
  EXPECT_EQ(read_table_if_any(table).devices.at(0).entries.at(0), before);
}

}  // namespace
}  // namespace ft
