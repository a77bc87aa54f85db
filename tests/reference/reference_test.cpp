#include "reference/reference.hpp"

#include <gtest/gtest.h>

#include "core/files.hpp"
#include "formats/workloads.hpp"
#include "operators/builtin.hpp"
#include "tests/support/families.hpp"

namespace ft {
namespace {

Intervals run_plane(const Problem& problem, const std::vector<std::vector<double>>& inputs) {
  return reference_for(problem, test_references()).run(problem, inputs).front();
}

TEST(Reference, GivesEveryKnownAnswer) {
  const std::vector<Workload> workloads =
      parse_workloads(read_file("tests/data/known_answers.json"), "answers", builtin_operators());
  ASSERT_EQ(workloads.size(), 176U);
  for (const Workload& workload : workloads) {
    const KnownAnswer& answer = *workload.answer;
    const std::int64_t in_size = workload.problem.input().plane_size();
    const std::int64_t out_size = workload.problem.output().plane_size();
    std::vector<std::vector<double>> inputs{answer.values.begin(), answer.values.end() - 1};
    for (std::int64_t plane = 0; plane < workload.problem.input().planes(); ++plane) {
      inputs[0].assign(answer.values[0].begin() + plane * in_size,
                       answer.values[0].begin() + (plane + 1) * in_size);
      const Intervals found = run_plane(workload.problem, inputs);
      for (std::int64_t i = 0; i < out_size; ++i) {
        ASSERT_NEAR(found.value[i], answer.values.back()[plane * out_size + i], answer.tolerance)
            << workload.name;
        ASSERT_GE(found.radius[i], 64 * 0x1p-53 * std::abs(found.value[i])) << workload.name;
      }
    }
  }
}

TEST(Reference, CountsEachWeightOfABandAsItsLargest) {
  // The outputs lie at 0, 1/4, 1/2, 3/4 and 1; the first reads its second input with a weight of 0.
  const Intervals found = run_plane(
      problem_from(
          "'op':'interpolate','mode':'bilinear','align_corners':true,'shape':[1,1,1,2],'size':[1,5]"),
      {{0.0, -1.0}});
  EXPECT_EQ(found.value, (std::vector<double>{0, -0.25, -0.5, -0.75, -1.0}));
  const double unit = (1 + 2 + 64) * 0x1p-24 * 2;  // doubled by the two taps along y
  EXPECT_EQ(found.radius, (std::vector<double>{unit, 0.75 * unit, 0.5 * unit, 0.75 * unit, 2 * unit}));
}

TEST(Reference, WidensItsBoundWithTheTermsUpToALimit) {
  const auto ones = [](std::size_t count) { return std::vector<double>(count, 1); };
  const Problem blur =
      problem_from("'op':'upfirdn2d','dtype':'half','shape':[1,1,9,9],'filter_shape':[4,6],'up':2");
  EXPECT_EQ(run_plane(blur, {ones(81), ones(24)}).radius[0], 6 * (2 + 3 + 64) * 0x1p-24);
  const Problem long_filter =
      problem_from("'op':'upfirdn2d','dtype':'double','shape':[1,1,600,600],'filter_shape':[600]");
  EXPECT_EQ(run_plane(long_filter, {ones(360'000), ones(600)}).radius[0], 360'000 * 1024.0 * 0x1p-53);
}

}  // namespace
}  // namespace ft
