#include "selector/resemblance.hpp"

#include <gtest/gtest.h>

#include "tests/support/problems.hpp"

namespace ft {
namespace {

// Both ways round.
bool alike(const std::string& one, const std::string& other) {
  const Problem a = problem_from("'op':'interpolate','mode':'bilinear'," + one);
  const Problem b = problem_from("'op':'interpolate','mode':'bilinear'," + other);
  EXPECT_EQ(resembles(a, b), resembles(b, a));
  return resembles(a, b);
}

TEST(Resemblance, EndsAtALimitOnEachOfLengthsRatiosBytesAndAlignment) {
  const std::string model = "'shape':[1,100,80,80],'size':160";
  EXPECT_TRUE(alike(model, "'shape':[1,100,128,80],'size':[256,160]"));
  EXPECT_FALSE(alike(model, "'shape':[1,100,132,80],'size':[264,160]"));
  EXPECT_FALSE(alike(model, "'shape':[1,100,80,132],'size':[160,264]"));
  EXPECT_TRUE(alike(model, "'shape':[1,100,80,80],'size':172"));
  EXPECT_FALSE(alike(model, "'shape':[1,100,80,80],'size':[180,160]"));
  EXPECT_FALSE(alike(model, "'shape':[1,100,80,80],'size':[160,180]"));
  EXPECT_TRUE(alike(model, "'shape':[2,100,80,80],'size':160"));
  EXPECT_FALSE(alike(model, "'shape':[2,101,80,80],'size':160"));
  EXPECT_FALSE(alike(model, "'shape':[1,100,80,82],'size':160"));
  EXPECT_FALSE(alike(model, "'shape':[1,100,80,80],'size':[160,162]"));
}

TEST(Resemblance, CountsChannelsOnlyWhereTheyAreLast) {
  EXPECT_TRUE(alike("'shape':[8,32,80,80],'size':160", "'shape':[1,256,80,80],'size':160"));
  EXPECT_FALSE(alike("'layout':'nhwc','shape':[8,32,80,80],'size':160",
                     "'layout':'nhwc','shape':[1,256,80,80],'size':160"));
}

TEST(Resemblance, TakesAllVerySmallProblemsForOneSizeAndAllVeryLargeOnes) {
  EXPECT_TRUE(alike("'shape':[1,1,80,80],'size':160", "'shape':[1,8,80,80],'size':160"));
  EXPECT_TRUE(alike("'shape':[6,100,80,80],'size':160", "'shape':[600,100,80,80],'size':160"));
}

}  // namespace
}  // namespace ft
