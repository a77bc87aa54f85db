// Reading results, and the regression gate.

#include <gmock/gmock.h>

#include <random>
#include <string>

#include "core/errors.hpp"
#include "formats/results.hpp"
#include "reports/gate.hpp"
#include "reports/gate_text.hpp"
#include "tests/support/problems.hpp"
#include "tests/support/system.hpp"

namespace ft {

// Results with times that a test chooses, and seeded noise.
class SyntheticResults {
 public:
  // Workloads w0, w1, ... of 100 us, each with a floor of 80 us and a stock of 400 us.
  explicit SyntheticResults(unsigned seed, int workloads = 25, int repetitions = 20, double noise = 0.005)
      : engine_{seed} {
    results_ = {.file = "run" + std::to_string(seed), .device = "GPU"};
    for (int i = 0; i < workloads; ++i) {
      for (const auto& [role, time] :
           {std::pair{Role::selected, 100.0}, {Role::floor, 80.0}, {Role::stock, 400.0}}) {
        const std::string workload = "w" + std::to_string(i);
        Series& series = results_.series.emplace_back(Series{workload, workload, role});
        for (int r = 0; r < repetitions; ++r) series.times_us.push_back(time * factor(noise));
      }
    }
  }

  Series& row(const std::string& workload, Role role = Role::selected) {
    return *std::find_if(results_.series.begin(), results_.series.end(),
                         [&](const Series& s) { return s.workload == workload && s.role == role; });
  }

  SyntheticResults& scale(const std::string& workload, double by, Role role = Role::selected) {
    for (double& time : row(workload, role).times_us) time *= by;
    return *this;
  }

  SyntheticResults& scale_all(double by) {
    for (Series& series : results_.series) scale(series.workload, by, series.role);
    return *this;
  }

  // Moves each row by an amount of its own, as another process's memory layout does.
  SyntheticResults& drift(double deviation) {
    for (Series& series : results_.series) scale(series.workload, factor(deviation), series.role);
    return *this;
  }

  Results& get() { return results_; }

 private:
  double factor(double deviation) { return std::exp(deviation * normal_(engine_)); }

  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
  Results results_;
};

namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Comparison against_base(SyntheticResults changed, const GateOptions& options = {}) {
  return compare({SyntheticResults{1}.get()}, {changed.get()}, options);
}

TEST(Gate, UnchangedCodePasses) {
  EXPECT_EQ(headline(against_base(SyntheticResults{2})), "Passed: 25 same.");
}

TEST(Gate, FindsOneSlowerAndOneFasterRow) {
  const Comparison comparison = against_base(SyntheticResults{2}.scale("w0", 1.12).scale("w1", 0.8));
  EXPECT_EQ(headline(comparison), "Failed: 1 slower, 1 faster, 23 same.");
  const Shift change = *comparison.rows.front().change;
  EXPECT_LT(change.low, std::log(1.12));
  EXPECT_GT(change.high, std::log(1.12));
  EXPECT_LT(change.high - change.low, 0.02);
}

TEST(Gate, ASignificantChangeBelowTheThresholdIsTheSame) {
  const SyntheticResults changed = SyntheticResults{2}.scale("w0", 1.03);
  EXPECT_GT(against_base(changed).rows.front().change->low, 0);
  EXPECT_EQ(against_base(changed).blocking(), 0);
  EXPECT_EQ(against_base(changed, {.threshold = 0.02}).blocking(), 1);
}

TEST(Gate, TellsASlowMachineFromASlowKernel) {
  EXPECT_EQ(headline(against_base(SyntheticResults{2}.scale_all(1.2))), "Passed: 25 same.");
  EXPECT_EQ(headline(against_base(SyntheticResults{2}.scale_all(1.2).scale("w3", 1.12))),
            "Failed: 1 slower, 24 same.");
}

TEST(Gate, AKernelLeftBehindByAFasterFloorIsInconclusive) {
  const ComparisonRow row = against_base(SyntheticResults{2}.scale("w0", 0.8, Role::floor)).rows.front();
  EXPECT_EQ(row.verdict, Verdict::inconclusive);
  EXPECT_THAT(row.note, HasSubstr("the floor moved -"));
}

TEST(Gate, FloorAndStockOnlyInform) {
  SyntheticResults changed = SyntheticResults{2}.scale("w0", 2, Role::stock).scale("w1", 1.3, Role::floor);
  changed.row("w2", Role::stock).failure = "wrong";
  EXPECT_EQ(headline(against_base(changed)), "Passed: 25 same.");
  EXPECT_THAT(to_terminal(against_base(changed)), HasSubstr("w0/stock"));
}

TEST(Gate, DriftBetweenProcessesRarelyRaisesAnAlarm) {
  int alarms = 0;
  for (unsigned seed = 0; seed < 40; seed += 2) {
    const Results base = SyntheticResults{seed}.drift(0.03).get();
    alarms += compare({base}, {SyntheticResults{seed + 1}.drift(0.03).get()}, {}).blocking() > 0 ? 1 : 0;
  }
  EXPECT_LE(alarms, 1);
}

TEST(Gate, RunsThatDisagreeAmongThemselvesConvictNobody) {
  const auto run = [](unsigned seed, double by) { return SyntheticResults{seed}.scale("w0", by).get(); };
  const std::vector<Results> changed{run(4, 1.1), run(5, 1.1), run(6, 1.1)};
  EXPECT_EQ(compare({run(1, 1), run(2, 1), run(3, 1)}, changed, {}).rows.front().verdict, Verdict::slower);
  EXPECT_EQ(compare({run(1, 1), run(2, 1.12), run(3, 1)}, changed, {}).rows.front().verdict,
            Verdict::inconclusive);
}

TEST(Gate, BurstsThatSpareAFewRepetitionsAreNoRegression) {
  SyntheticResults changed{2};
  std::vector<double>& times = changed.row("w0").times_us;
  for (std::size_t i = 2; i < times.size(); ++i) times[i] *= 2;
  EXPECT_EQ(headline(against_base(changed)), "Passed: 1 inconclusive, 24 same.");
}

TEST(Gate, MoreBenchmarksNeedMoreRepetitions) {
  const auto judge = [](int workloads) {
    return compare({SyntheticResults{1, workloads, 5}.get()},
                   {SyntheticResults{2, workloads, 5}.scale("w0", 2).get()}, {});
  };
  EXPECT_EQ(headline(judge(1)), "Failed: 1 slower.");
  EXPECT_EQ(headline(judge(25)), "No verdict: 25 inconclusive.");
}

TEST(Gate, OverATenthOfNoisyRowsLeavesNoVerdict) {
  SyntheticResults noisy{3, 25, 20, 0.5};
  SyntheticResults changed{2};
  for (const char* workload : {"w0", "w1"}) changed.row(workload) = noisy.row(workload);
  EXPECT_EQ(headline(against_base(changed)), "Passed: 2 inconclusive, 23 same.");
  changed.row("w2") = noisy.row("w2");
  EXPECT_EQ(headline(against_base(changed)), "No verdict: 3 inconclusive, 22 same.");
}

TEST(Gate, FailedAndVanishedRowsBlockUnlessAllowedAndNewOnesPass) {
  SyntheticResults changed{2};
  changed.row("w0").failure = "wrong";
  changed.row("w1").workload = "renamed";
  EXPECT_EQ(headline(against_base(changed)), "Failed: 1 failed, 1 vanished, 1 new, 23 same.");
  EXPECT_EQ(against_base(changed, {.allow = {"w0"}}).blocking(), 1);
  EXPECT_EQ(against_base(changed, {.allow = {"w[01]"}}).blocking(), 0);
  EXPECT_EQ(against_base(changed, {.allow = {"*ed"}}).blocking(), 2);
}

TEST(Gate, AnotherDeviceOrASharedOneLeavesNoVerdictButAFailureStands) {
  SyntheticResults elsewhere = SyntheticResults{2}.scale("w0", 2);
  SyntheticResults shared = elsewhere;
  elsewhere.get().device = "another";
  shared.get().shared = true;
  EXPECT_THAT(against_base(elsewhere).no_verdict_reasons, ElementsAre(HasSubstr("devices differ")));
  EXPECT_THAT(against_base(shared).no_verdict_reasons, ElementsAre(HasSubstr("another process")));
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

Results parse_rows(const std::string& rows, const std::string& context = "") {
  return parse_results(json_text("{'context': {" + context + "}, 'benchmarks': [" + rows + "]}"), "r.json");
}

TEST(Results, ReadsMixedUnitsAndWhatGoogleBenchmarkLeavesBare) {
  const Results results = parse_rows(
      "{'name': 'NaN inf', 'real_time': 1500, 'time_unit': 'ns', 'rate': NaN, 'threads': 1, 'threads': 2},"
      "{'name': 'NaN inf', 'real_time': 2, 'time_unit': 'ms', 'a': -Infinity, 'b': -nan, 'label': '\x01'},"
      "{'name': 'NaN inf', 'real_time': 3, 'time_unit': 's'}");
  ASSERT_EQ(results.series.size(), 1);
  EXPECT_EQ(results.series[0].workload, "NaN inf");
  EXPECT_THAT(results.series[0].times_us, ElementsAre(DoubleEq(1.5), DoubleEq(2e3), DoubleEq(3e6)));
}

TEST(Results, ErrorsAndImpossibleTimesAreFailures) {
  const Results results = parse_rows(
      "{'name': 'a', 'error_occurred': true, 'error_message': 'broke', 'real_time': 0},"
      "{'name': 'b', 'real_time': NaN}, {'name': 'b', 'real_time': 1}, {'name': 'c', 'real_time': Infinity},"
      "{'name': 'd', 'real_time': 0}, {'name': 'e', 'skipped': true, 'real_time': 0}");
  ASSERT_EQ(results.series.size(), 4);
  for (const Series& series : results.series) EXPECT_NE(series.failure, "") << series.name;
}

TEST(Results, AMedianCountsOnlyWhereTheRepetitionsAreMissing) {
  const std::string median = "'run_type': 'aggregate', 'aggregate_name': 'median', 'real_time': 7000}";
  const Results results =
      parse_rows("{'name': 'a', 'real_time': 1000}, {'name': 'a_median', 'run_name': 'a', " + median +
                 ", {'name': 'b_median', 'run_name': 'b', " + median +
                 ", {'name': 'b_BigO', 'run_name': 'b', 'run_type': 'aggregate', 'aggregate_name': 'BigO'}");
  EXPECT_THAT(results.series.at(0).times_us, ElementsAre(DoubleEq(1)));
  EXPECT_THAT(results.series.at(1).times_us, ElementsAre(DoubleEq(7)));
}

TEST(Results, OnlyFirtunesOwnRowsHaveRoles) {
  const std::string row = "{'name': 'a/stock/floor/iterations:1/manual_time', 'real_time': 1}";
  EXPECT_EQ(parse_rows(row).series[0].role, Role::selected);
  const Series own = parse_rows(row, "'firtune_results_version': '1'").series[0];
  EXPECT_EQ(own.role, Role::floor);
  EXPECT_EQ(own.workload, "a/stock");
}

TEST(Results, RefusesWhatItCannotRead) {
  const auto refused = [](const char* words) { return ThrowsMessage<InputError>(HasSubstr(words)); };
  EXPECT_THAT([] { parse_results("{\"benchmarks\": [{\"na", "r.json"); },
              refused("r.json: the text is not JSON"));
  EXPECT_THAT([] { parse_results("{}", "r.json"); }, refused("benchmarks is missing"));
  EXPECT_THAT([] { parse_results(std::string(100'000, '['), "r.json"); }, refused("deeper than 32"));
  EXPECT_THAT([] { parse_rows("{'name': 'a', 'real_time': 1, 'time_unit': 'h'}"); },
              refused("benchmarks[0].time_unit"));
  EXPECT_THAT([] { parse_rows("", "'firtune_results_version': '2'"); }, refused("upgrade"));
  EXPECT_THAT([] { load_results(ScratchDir{}.path()); }, refused("without a .json file"));
}

}  // namespace
}  // namespace ft
