#include "tests/support/families.hpp"

#include <fmt/format.h>

#include <cmath>

#include "formats/records.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/values.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {
namespace {

constexpr int kShards = 8;  // which run side by side

class GpuFamilies : public Gpu, public testing::WithParamInterface<int> {};

TEST_P(GpuFamilies, MatchTheReference) {
  expect_families_right(device(), sample_problems(120), /*and_defaults=*/true, /*guard_bands=*/true,
                        {GetParam(), kShards});
}

INSTANTIATE_TEST_SUITE_P(Shard, GpuFamilies, testing::Range(0, kShards));

// The emulation's cases. scripts/sanitize.sh runs this test under compute-sanitizer.
TEST_F(Gpu, EveryFamilyStaysInsideItsOperands) {
  expect_families_right(device(), sample_problems(24), /*and_defaults=*/false, /*guard_bands=*/false);
}

// Random signs hide a rounding that always goes one way, as that of the tensor cores does.
TEST_F(Gpu, ALongBlurOfPositiveValuesStaysWithinTheBound) {
  for (const int taps : {16, 61, 96}) {
    const Problem problem =
        problem_from(fmt::format("'op':'upfirdn2d','shape':[1,1,128,128],'filter_shape':[{}]", taps));
    const double value = 0x1.003FFEp0F;  // the most that a TF32 value drops
    const double tap = 0x1.001FFEp-6F;
    const double expected = value * (taps * tap) * (taps * tap);
    for (const Config& config : family_defaults(problem, device().info(), false)) {
      if (config.family == "stock") continue;  // it sums all taps * taps terms in a row
      double worst = 0;
      for (const double y :
           run_on_values(device(), problem, config, std::vector(128UL * 128, value), std::vector(taps, tap)))
        worst = std::max(std::abs(y / expected - 1), worst);
      EXPECT_LE(worst, (2 * taps + 65) * 0x1p-24) << taps << " taps, " << config.family;
    }
  }
}

class GpuExtremes : public Gpu, public testing::WithParamInterface<const char*> {};

TEST_P(GpuExtremes, EachFamilysDefaultIsRight) try {
  const Problem problem = problem_from(GetParam());
  Checker checker{device(), test_references(), problem};
  for (const Family* family : test_catalog().families(problem, DeviceKind::cuda)) {
    if (family->why_unsupported(problem)) continue;
    const auto point = family->space(problem, device().info()).default_point();
    if (!point) continue;
    const Outcome outcome = checker.check(*device().load(family->lower(problem, *point, device().info())));
    const bool excused = outcome.status == Status::inexact && family->stock && !family->deterministic;
    EXPECT_TRUE(outcome.ok() || excused) << family->name << ": " << outcome.reason;
  }
} catch (const OutOfMemory& error) {
  GTEST_SKIP() << error.what();
}

INSTANTIATE_TEST_SUITE_P(
    Upfirdn2d, GpuExtremes,
    testing::Values(
        // Past 2^31 and 2^32 elements: in, out, and between the rows of one plane.
        "'op':'upfirdn2d','dtype':'half','shape':[3,700,1025,1025],'filter_shape':[4,4],'padding':1",
        "'op':'upfirdn2d','dtype':'half','shape':[6,700,512,512],'filter_shape':[12],'up':2,'padding':[6,5,6,"
        "5]",
        "'op':'upfirdn2d','dtype':'half','shape':[6,700,1024,1024],'filter_shape':[4,4],'down':2,'padding':1",
        "'op':'upfirdn2d','dtype':'bf16','layout':'nhwc','shape':[1,4200,1024,1024],'filter_shape':[3,3],'"
        "padding':1",
        "'op':'upfirdn2d','dtype':'half','shape':[1,1,40,64],'strides':[0,0,134217728,1],'filter_shape':[8],'"
        "padding':4",
        "'op':'upfirdn2d','dtype':'half','layout':'nhwc','shape':[3,704,1024,1024],'filter_shape':[18],'down'"
        ":2",
        "'op':'upfirdn2d','dtype':'half','shape':[6,2800,512,512],'filter_shape':[17],'padding':8",
        "'op':'upfirdn2d','shape':[1000,100,8,8],'filter_shape':[4,4],'up':2,'padding':[2,1,2,1]",
        "'op':'upfirdn2d','layout':'nhwc','shape':[100000,2,4,4],'filter_shape':[4,4],'padding':2",
        "'op':'upfirdn2d','dtype':'half','shape':[1,2,3000000,1],'filter_shape':[4,4],'padding':[2,1,2,1]",
        "'op':'upfirdn2d','dtype':'half','shape':[1,1,1,10000000],'filter_shape':[8],'padding':[4,3,4,3]"));

INSTANTIATE_TEST_SUITE_P(
    Interpolate, GpuExtremes,
    testing::Values(
        // An incoming gradient past 2^31 elements; outputs past 2^32.
        "'op':'interpolate_backward','mode':'nearest','dtype':'half','shape':[3,700,512,512],'scale_factor':"
        "2",
        "'op':'interpolate','mode':'bilinear','dtype':'half','layout':'nhwc','shape':[1,4200,512,512],'scale_"
        "factor':2",
        "'op':'interpolate','mode':'nearest','dtype':'bf16','layout':'nhwc','shape':[2,2104,512,512],'scale_"
        "factor':2",
        "'op':'interpolate_backward','mode':'bilinear','dtype':'half','layout':'nhwc','shape':[3,704,128,128]"
        ",'scale_factor':8",
        "'op':'interpolate_backward','mode':'bicubic','shape':[1000,100,3,3],'size':[7,8]",
        // The longest axis, to and from one sample.
        "'op':'interpolate','mode':'bicubic','antialias':true,'shape':[1,2,1,4194304],'size':[2,1]",
        "'op':'interpolate','mode':'bicubic','shape':[1,2,1,3],'size':[4194304,2]"));

INSTANTIATE_TEST_SUITE_P(
    Volumes, GpuExtremes,
    testing::Values(
        // Past 2^32 elements: out, in, and as images.
        "'op':'interpolate','mode':'trilinear','dtype':'half','shape':[2,1040,64,64,64],'scale_factor':2",
        "'op':'interpolate_backward','mode':'trilinear','dtype':'bf16','layout':'nhwc','shape':[2,1040,64,64,"
        "64],'scale_factor':2",
        "'op':'interpolate','mode':'nearest','dtype':'half','shape':[2,1040,64,64,64],'scale_factor':2",
        "'op':'interpolate','mode':'linear','dtype':'half','shape':[33,2048,8192],'scale_factor':8"));

INSTANTIATE_TEST_SUITE_P(
    ResizeImage, GpuExtremes,
    testing::Values(
        // Past 2^32 bytes in both images and between the passes; and the longest axis.
        "'op':'resize_image','layout':'nhwc','shape':[1400,3,1024,1030],'size':[1031,1021]",
        "'op':'resize_image','shape':[1,2,2,4194304],'size':[3,70]"));

INSTANTIATE_TEST_SUITE_P(
    FilteredSnake, GpuExtremes,
    testing::Values(
        // Past 2^31 and 2^32 elements; and many more channels, or samples, than a grid's y takes.
        "'op':'filtered_snake','dtype':'half','shape':[7,9600,65537]",
        "'op':'filtered_snake_backward','dtype':'bf16','shape':[40,820,65536]",
        "'op':'filtered_snake_backward','dtype':'half','layout':'nhwc','shape':[1,33000,65537]",
        "'op':'filtered_snake_backward','shape':[1,100000,7]",
        "'op':'filtered_snake_backward','shape':[100000,2,9]"));

#define FT_LAYER \
  "'up':2,'down':2,'up_filter_shape':[12],'down_filter_shape':[12],'padding':[9,8,9,8],'clamp':256,"

INSTANTIATE_TEST_SUITE_P(
    FilteredLrelu, GpuExtremes,
    testing::Values(
        // Past 2^31 elements, in the state too; and many more planes than a grid's y takes.
        FT_LAYER "'op':'filtered_lrelu','state':true,'dtype':'half','shape':[16,2100,256,256]",
        FT_LAYER "'op':'filtered_lrelu_backward','dtype':'bf16','shape':[16,2100,256,256]",
        FT_LAYER "'op':'filtered_lrelu_backward','dtype':'half','shape':[1000,100,6,6]"));

INSTANTIATE_TEST_SUITE_P(
    BiasAct, GpuExtremes,
    testing::Values(
        "'op':'bias_act','act':'lrelu','dtype':'half','shape':[33,2100,256,256]",
        "'op':'bias_act_backward','act':'lrelu','dtype':'bf16','layout':'nhwc','shape':[16,2104,256,256]",
        "'op':'bias_act_backward','act':'relu','shape':[3,1000000]"));

}  // namespace
}  // namespace ft
