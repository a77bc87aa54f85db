#include "formats/results.hpp"

#include <gmock/gmock.h>

#include "core/errors.hpp"
#include "tests/support/problems.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

using testing::DoubleEq;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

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
