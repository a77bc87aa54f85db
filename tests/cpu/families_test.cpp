// The CPU families against the reference. Each operand has an allocation of its own size, so the sanitizer
// sees any access past it.

#include "tests/support/families.hpp"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include "formats/records.hpp"
#include "kernels/cpu/loops.hpp"
#include "kernels/cpu/scratch.hpp"
#include "tests/cpu/each_set.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {
namespace {

class VectorFamilies : public OnEachSet {
 protected:
  // Each family but stock: its default, and a few random points.
  void expect_right(const std::string& fields) {
    SCOPED_TRACE(fields);
    expect_right(problem_from(fields));
  }

  void expect_right(const Problem& problem) {
    Checker checker{device, test_references(), problem, {.guard_bytes = 0}};
    for (const Config& config : sample_configs(problem, device.info(), /*and_defaults=*/true, dice)) {
      if (config.family == "stock") continue;
      const Outcome outcome =
          checker.check(*device.load(test_catalog().lower(config, problem, device.info())));
      EXPECT_TRUE(outcome.ok()) << to_string(config) << "\n" << outcome.reason;
    }
  }

  [[nodiscard]] i64 lanes(DType dtype) const { return cpu::loops_for(dtype, device.info().identity).lanes; }

  Dice dice{30};
};

FT_ON_EACH_SET(VectorFamilies);

TEST_P(VectorFamilies, HaveTheVectorsOfTheirInstructionSet) {
  const std::map<std::string_view, i64> widths{{"sse4", 4}, {"neon", 4}, {"avx2", 8}, {"avx512", 16}};
  const std::string_view name = name_of(GetParam());
  EXPECT_TRUE(device.info().identity.architecture.ends_with(fmt::format("-{}", name)));
  EXPECT_EQ(instruction_set_of(device.info().identity), GetParam());
  if (widths.contains(name)) {
    EXPECT_EQ(lanes(DType::float32), widths.at(name));
  }
}

TEST_P(VectorFamilies, MatchTheReferenceOnRandomProblems) {
  const std::string more = environment("FIRTUNE_TEST_PROBLEMS");
  expect_families_right(device, sample_problems(more.empty() ? 40 : std::stoi(more)), /*and_defaults=*/true,
                        /*guard_bands=*/false);
}

TEST_P(VectorFamilies, MatchTheReferenceAroundEachVectorLength) {
  const std::vector<std::string> operators{
      "'op':'upfirdn2d','filter_shape':[4,4],'padding':[2,1,2,1]",
      "'op':'upfirdn2d','filter_shape':[6],'up':2,'down':[2,1],'padding':[3,2,3,2]",
      "'op':'upfirdn2d','filter_shape':[3,5],'down':2,'padding':2",
      "'op':'interpolate','mode':'bicubic','scale_factor':[2,1]",
      "'op':'interpolate','mode':'bilinear','scale_factor':[0.7,1.5]",
      "'op':'interpolate','mode':'nearest','scale_factor':2",
      "'op':'interpolate_backward','mode':'bicubic','scale_factor':2",
      "'op':'interpolate_backward','mode':'bilinear','size':3"};
  for (const DType dtype : kFloatTypes) {
    for (const i64 vectors : {1, 2, 4}) {
      for (const i64 length :
           {vectors * lanes(dtype) - 1, vectors * lanes(dtype), vectors * lanes(dtype) + 1}) {
        if (length == 0) continue;
        for (const std::string& op : operators) {
          const std::string fields = fmt::format("{},'dtype':'{}',", op, facts(dtype).name);
          expect_right(fields + fmt::format("'shape':[1,1,5,{}]", length));
          if (dice.one_in(2))
            expect_right(fields + fmt::format("'layout':'nhwc','shape':[1,{},3,4]", length));
        }
      }
    }
  }
}

// A row is split by phase in blocks of `down` vectors, from a column that its padding decides.
TEST_P(VectorFamilies, MatchTheReferenceAroundEachBlockOfADownsampledRow) {
  for (const DType dtype : kFloatTypes) {
    for (const i64 down : {2, 3, 4, 5}) {
      const i64 block = down * lanes(dtype);
      for (const i64 width : {block - 1, block, block + 1, 3 * block - 2}) {
        expect_right(
            fmt::format("'op':'upfirdn2d','dtype':'{}','shape':[1,2,5,{}],'filter_shape':[3,7],"
                        "'down':[{},2],'padding':[{},7,1,1]",
                        facts(dtype).name, width, down, width % 7));
      }
    }
  }
}

TEST_P(VectorFamilies, MatchTheReferenceWhereTilesMustShrinkToFitTheScratch) {
  for (const char* fields : {
           "'op':'upfirdn2d','dtype':'double','shape':[1,1,40,2100],'filter_shape':[4,4],'down':[2,1]",
           "'op':'upfirdn2d','dtype':'double','shape':[1,1,30,2100],'filter_shape':[7],'up':[1,2]",
           "'op':'upfirdn2d','shape':[1,1,4,9],'filter_shape':[3,3],'up':[700,1],'down':[1,300]",
           "'op':'interpolate','mode':'bicubic','antialias':true,'shape':[1,1,40,3000],'size':[33,50]",
           "'op':'interpolate','mode':'nearest','shape':[2,3,3000],'size':[9500]",
           "'op':'interpolate','mode':'nearest','dtype':'half','shape':[1,1,5,9000],'size':[7,8200]",
           "'op':'interpolate','mode':'bilinear','layout':'nhwc','shape':[1,600,3,70],'size':[4,45]",
       }) {
    expect_right(fields);
  }
}

TEST_P(VectorFamilies, MatchTheReferenceWhereTilesReadNothing) {
  for (const char* fields : {
           "'op':'upfirdn2d','shape':[1,2,3,3],'filter_shape':[3,3],'padding':[140,70,40,70]",
           "'op':'upfirdn2d','layout':'nhwc','shape':[1,9,3,3],'filter_shape':[5],'padding':[70,-4,40,40]",
           "'op':'interpolate_backward','mode':'nearest','shape':[1,2,90,200],'size':2",
           "'op':'interpolate_backward','mode':'nearest-exact','layout':'nhwc','shape':[1,8,40,70],'size':1",
       }) {
    expect_right(fields);
  }
}

TEST_P(VectorFamilies, MatchTheReferenceOnTheBackwardOfAShrink) {
  for (const char* fields : {
           "'mode':'nearest','shape':[2,3,9000],'size':[6100]",
           "'mode':'linear','layout':'nhwc','shape':[2,3,5000],'size':[3100]",
           "'mode':'bicubic','dtype':'float16','shape':[1,2,300,70],'size':[17,9]",
           "'mode':'nearest-exact','dtype':'double','layout':'nhwc','shape':[1,700,3,130],'size':[7,129]",
           "'mode':'trilinear','shape':[2,3,11,15,10],'size':[3,2,7]",
       }) {
    expect_right(std::string{"'op':'interpolate_backward',"} + fields);
  }
}

// As PyTorch resizes a sequence that was [B, T, C].
TEST_P(VectorFamilies, MatchTheReferenceWhereASignalChangesItsLayout) {
  for (const char* op : {"interpolate", "interpolate_backward"}) {
    for (const char* sizes :
         {"'shape':[2,80,50],'size':[50]", "'shape':[2,80,90],'size':[21]", "'shape':[2,19,9],'size':[40]"}) {
      Problem problem = problem_from(fmt::format("'op':'{}','mode':'linear','layout':'nhwc',{}", op, sizes));
      problem.set_strides(1, dense_strides(problem.output().sizes, Layout::nchw), "strides");
      expect_right(problem);
    }
  }
}

TEST(Scratch, IsFreeInAForkedChild) {
  const std::vector<cpu::Scratch> all(256);
  const pid_t child = fork();
  if (child == 0) {
    alarm(30);
    const cpu::Scratch one;
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace ft
