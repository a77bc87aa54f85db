#include "reports/gate.hpp"

#include <gmock/gmock.h>

#include "reports/gate_text.hpp"
#include "tests/reports/made_results.hpp"

namespace ft {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Comparison against_base(MadeResults changed, const GateOptions& options = {}) {
  return compare({MadeResults{1}.get()}, {changed.get()}, options);
}

TEST(Gate, UnchangedCodePasses) { EXPECT_EQ(headline(against_base(MadeResults{2})), "Passed: 25 same."); }

TEST(Gate, FindsOneSlowerAndOneFasterRow) {
  const Comparison comparison = against_base(MadeResults{2}.scale("w0", 1.12).scale("w1", 0.8));
  EXPECT_EQ(headline(comparison), "Failed: 1 slower, 1 faster, 23 same.");
  const Shift change = *comparison.rows.front().change;
  EXPECT_LT(change.low, std::log(1.12));
  EXPECT_GT(change.high, std::log(1.12));
  EXPECT_LT(change.high - change.low, 0.02);
}

TEST(Gate, ASignificantChangeBelowTheThresholdIsTheSame) {
  const MadeResults changed = MadeResults{2}.scale("w0", 1.03);
  EXPECT_GT(against_base(changed).rows.front().change->low, 0);
  EXPECT_EQ(against_base(changed).blocking(), 0);
  EXPECT_EQ(against_base(changed, {.threshold = 0.02}).blocking(), 1);
}

TEST(Gate, TellsASlowMachineFromASlowKernel) {
  EXPECT_EQ(headline(against_base(MadeResults{2}.scale_all(1.2))), "Passed: 25 same.");
  EXPECT_EQ(headline(against_base(MadeResults{2}.scale_all(1.2).scale("w3", 1.12))),
            "Failed: 1 slower, 24 same.");
}

TEST(Gate, AKernelLeftBehindByAFasterFloorIsInconclusive) {
  const Judgement row = against_base(MadeResults{2}.scale("w0", 0.8, Role::floor)).rows.front();
  EXPECT_EQ(row.verdict, Verdict::inconclusive);
  EXPECT_THAT(row.note, HasSubstr("the floor moved -"));
}

TEST(Gate, FloorAndStockOnlyInform) {
  MadeResults changed = MadeResults{2}.scale("w0", 2, Role::stock).scale("w1", 1.3, Role::floor);
  changed.row("w2", Role::stock).failure = "wrong";
  EXPECT_EQ(headline(against_base(changed)), "Passed: 25 same.");
  EXPECT_THAT(to_terminal(against_base(changed)), HasSubstr("w0/stock"));
}

TEST(Gate, DriftBetweenProcessesRarelyRaisesAnAlarm) {
  int alarms = 0;
  for (unsigned seed = 0; seed < 40; seed += 2) {
    const Results base = MadeResults{seed}.drift(0.03).get();
    alarms += compare({base}, {MadeResults{seed + 1}.drift(0.03).get()}, {}).blocking() > 0 ? 1 : 0;
  }
  EXPECT_LE(alarms, 1);
}

TEST(Gate, RunsThatDisagreeAmongThemselvesConvictNobody) {
  const auto run = [](unsigned seed, double by) { return MadeResults{seed}.scale("w0", by).get(); };
  const std::vector<Results> changed{run(4, 1.1), run(5, 1.1), run(6, 1.1)};
  EXPECT_EQ(compare({run(1, 1), run(2, 1), run(3, 1)}, changed, {}).rows.front().verdict, Verdict::slower);
  EXPECT_EQ(compare({run(1, 1), run(2, 1.12), run(3, 1)}, changed, {}).rows.front().verdict,
            Verdict::inconclusive);
}

TEST(Gate, BurstsThatSpareAFewRepetitionsAreNoRegression) {
  MadeResults changed{2};
  std::vector<double>& times = changed.row("w0").times_us;
  for (std::size_t i = 2; i < times.size(); ++i) times[i] *= 2;
  EXPECT_EQ(headline(against_base(changed)), "Passed: 1 inconclusive, 24 same.");
}

TEST(Gate, MoreBenchmarksNeedMoreRepetitions) {
  const auto judge = [](int workloads) {
    return compare({MadeResults{1, workloads, 5}.get()}, {MadeResults{2, workloads, 5}.scale("w0", 2).get()},
                   {});
  };
  EXPECT_EQ(headline(judge(1)), "Failed: 1 slower.");
  EXPECT_EQ(headline(judge(25)), "No verdict: 25 inconclusive.");
}

TEST(Gate, OverATenthOfNoisyRowsLeavesNoVerdict) {
  MadeResults noisy{3, 25, 20, 0.5};
  MadeResults changed{2};
  for (const char* workload : {"w0", "w1"}) changed.row(workload) = noisy.row(workload);
  EXPECT_EQ(headline(against_base(changed)), "Passed: 2 inconclusive, 23 same.");
  changed.row("w2") = noisy.row("w2");
  EXPECT_EQ(headline(against_base(changed)), "No verdict: 3 inconclusive, 22 same.");
}

TEST(Gate, FailedAndVanishedRowsBlockUnlessAllowedAndNewOnesPass) {
  MadeResults changed{2};
  changed.row("w0").failure = "wrong";
  changed.row("w1").workload = "renamed";
  EXPECT_EQ(headline(against_base(changed)), "Failed: 1 failed, 1 vanished, 1 new, 23 same.");
  EXPECT_EQ(against_base(changed, {.allow = {"w0"}}).blocking(), 1);
  EXPECT_EQ(against_base(changed, {.allow = {"w[01]"}}).blocking(), 0);
  EXPECT_EQ(against_base(changed, {.allow = {"*ed"}}).blocking(), 2);
}

TEST(Gate, AnotherDeviceOrASharedOneLeavesNoVerdictButAFailureStands) {
  MadeResults elsewhere = MadeResults{2}.scale("w0", 2);
  MadeResults shared = elsewhere;
  elsewhere.get().device = "another";
  shared.get().shared = true;
  EXPECT_THAT(against_base(elsewhere).doubts, ElementsAre(HasSubstr("devices differ")));
  EXPECT_THAT(against_base(shared).doubts, ElementsAre(HasSubstr("another process")));
  EXPECT_EQ(against_base(elsewhere).blocking() + against_base(shared).blocking(), 0);
  shared.row("w1").failure = "wrong";
  EXPECT_EQ(against_base(shared).blocking(), 1);
}

TEST(Gate, NothingToGateIsNoVerdict) {
  EXPECT_EQ(headline(compare({Results{}}, {Results{}}, {})), "No verdict: no benchmarks.");
}

// With differences that are all distinct, an interval's ends give away the critical value of U.
TEST(Shift, UsesTheCriticalValuesOfMannAndWhitney) {
  for (const auto& [n, critical] : {std::pair{4, 0}, {5, 2}, {10, 23}, {20, 127}, {60, 1426}}) {
    std::vector<double> before;
    std::vector<double> after;
    for (int i = 0; i < n; ++i) {
      before.push_back(-i);
      after.push_back(i * n);
    }
    const Shift shift = shift_between(before, after, 0.05);
    EXPECT_TRUE(shift.enough);
    EXPECT_NEAR(shift.low, critical, 1e-6) << n;
    EXPECT_NEAR(shift.high, n * n - 1 - critical, 1e-6) << n;
    EXPECT_NEAR(shift.estimate, (n * n - 1) / 2.0, 1e-6) << n;
  }
  EXPECT_FALSE(shift_between({1, 2, 3}, {7, 8, 9}, 0.05).enough);
  EXPECT_EQ(shift_between({1, 1, 1, 1}, {1, 1, 1, 1}, 0.05).low, 0);
}

}  // namespace
}  // namespace ft
