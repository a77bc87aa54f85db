#include "reference/reference.hpp"

#include <gtest/gtest.h>

#include "core/files.hpp"
#include "formats/workloads.hpp"
#include "tests/support/problems.hpp"

namespace ft {
namespace {

TEST(Reference, GivesEveryKnownAnswer) {
  const std::vector<Workload> workloads =
      parse_workloads(read_file("tests/data/known_answers.json"), "answers");
  ASSERT_EQ(workloads.size(), 176U);
  for (const Workload& workload : workloads) {
    const KnownAnswer& answer = *workload.answer;
    const std::int64_t in_size = workload.problem.input.plane_size();
    const std::int64_t out_size = workload.problem.output.plane_size();
    std::vector<double> expected(out_size);
    std::vector<double> magnitude(out_size);
    for (std::int64_t plane = 0; plane < workload.problem.input.planes(); ++plane) {
      run_reference(workload.problem, answer.filter,
                    {std::span{answer.input}.subspan(plane * in_size, in_size), expected, magnitude});
      for (std::int64_t i = 0; i < out_size; ++i) {
        ASSERT_NEAR(expected[i], answer.expected[plane * out_size + i], answer.tolerance) << workload.name;
        ASSERT_GE(magnitude[i] * (1 + 1e-12), std::abs(expected[i])) << workload.name;
      }
    }
  }
}

TEST(Reference, CountsEachWeightOfABandAsItsLargest) {
  // The outputs lie at 0, 1/4, 1/2, 3/4 and 1; the first reads its second input with a weight of 0.
  const Problem problem = problem_from(
      "'op':'interpolate','mode':'bilinear','align_corners':true,'shape':[1,1,1,2],'size':[1,5]");
  std::vector<double> expected(5);
  std::vector<double> magnitude(5);
  run_reference(problem, {}, {std::vector{0.0, -1.0}, expected, magnitude});
  EXPECT_EQ(expected, (std::vector<double>{0, -0.25, -0.5, -0.75, -1.0}));
  EXPECT_EQ(magnitude, (std::vector<double>{2, 1.5, 1.0, 1.5, 4.0}));  // doubled by the two taps along y
}

TEST(ErrorBound, GrowsWithTheTermsUpToALimit) {
  const ErrorBound blur = error_bound(
      problem_from("'op':'upfirdn2d','dtype':'half','shape':[1,1,9,9],'filter_shape':[4,6],'up':2"));
  EXPECT_EQ(blur.of_value, 0x1p-11);
  EXPECT_EQ(blur.of_magnitude, (2 + 3 + 64) * 0x1p-24);
  EXPECT_EQ(blur.absolute, 0x1p-24);
  const Problem long_filter =
      problem_from("'op':'upfirdn2d','dtype':'double','shape':[1,1,900,900],'filter_shape':[800]");
  EXPECT_EQ(error_bound(long_filter).of_magnitude, 1024 * 0x1p-53);
}

}  // namespace
}  // namespace ft
