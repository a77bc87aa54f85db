#include "tests/support/families.hpp"

#include <gtest/gtest.h>

#include "kernels/interpolate/bands.cuh"
#include "tests/emulation/emulated_device.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {
namespace {

TEST(Emulation, EveryGpuFamilyMatchesTheReference) {
  EmulatedDevice device{test_catalog().sources()};
  const std::string more = environment("FIRTUNE_TEST_PROBLEMS");
  expect_families_right(device, sample_problems(more.empty() ? 24 : std::stoi(more)), /*and_defaults=*/false,
                        /*guard_bands=*/false);
}

TEST(Emulation, ANonFiniteValueReachesOnlyTheOutputsThatReadIt) {
  EmulatedDevice device{test_catalog().sources()};
  expect_non_finite_values_kept(device);
}

TEST(Emulation, OddRowsOfHalvesLoadAsWordsOnlyWhereThoseLieInTheTensor) {
  EmulatedDevice device{test_catalog().sources()};
  for (const auto& [fields, in_words] : {std::pair{"'shape':[1,2,21,33]", true},
                                         {"'shape':[1,1,21,33]", false},
                                         {"'shape':[1,2,21,33],'alignment':2", false}}) {
    const Problem problem = problem_from(
        std::string{"'op':'interpolate','mode':'bicubic','dtype':'half','size':[15,17],"} + fields);
    const Family& march = *test_catalog().find("march", problem, DeviceKind::cuda);
    const Recipe recipe =
        march.lower(problem, march.space(problem, device.info()).default_point({{"loop_minor", 2}}).value(),
                    device.info());
    const auto& constants = std::get<GpuCall>(recipe.launches.front().call).kernel.constants;
    EXPECT_EQ(std::ranges::count(constants, std::pair<std::string, int>{"kColumns", kShifted}), in_words)
        << fields;
    Checker checker{device, test_references(), problem, {.guard_bytes = 0, .holes = true}};
    EXPECT_EQ(checker.check(*device.load(recipe)).reason, "") << fields;
  }
}

TEST(Emulation, EveryFamilyTakesASignalOfOddHalvesInVectors) {
  EmulatedDevice device{test_catalog().sources()};
  const Problem problem =
      problem_from("'op':'interpolate_backward','mode':'nearest','dtype':'half','shape':[3,2,24],'size':3");
  Checker checker{device, test_references(), problem, {.guard_bytes = 0}};
  for (const char* name : {"march", "gather_patch", "gather_long", "volume"}) {
    const Family& family = *test_catalog().find(name, problem, DeviceKind::cuda);
    const auto point = family.space(problem, device.info()).default_point({{"loop_minor", 4}, {"loop_x", 1}});
    EXPECT_EQ(checker.check(*device.load(family.lower(problem, point.value(), device.info()))).reason, "")
        << name;
  }
}

// Checks the tiled family with the first `from` in one of its sources changed to `to`.
Outcome check_edited(const std::string& path, const std::string& from, const std::string& to) {
  Sources sources = test_catalog().sources();
  std::string text = sources.closure({path}).at(path);
  text.replace(text.find(from), from.size(), to);
  sources.add(std::array{EmbeddedFile{path, text}});
  EmulatedDevice device{sources};
  const Problem problem =
      problem_from("'op':'upfirdn2d','shape':[1,1,40,61],'filter_shape':[4,4],'padding':1");
  const Family& tiled = *test_catalog().find("tiled", problem, DeviceKind::cuda);
  const Recipe recipe =
      tiled.lower(problem, *tiled.space(problem, device.info()).default_point(), device.info());
  return Checker{device, test_references(), problem, {.guard_bytes = 0}}.check_twice(*device.load(recipe));
}

TEST(Emulation, NoticesAMissingBarrier) {
  EXPECT_FALSE(check_edited("kernels/upfirdn2d/tiled.cuh", "__syncthreads();", "").ok());
}

TEST(Emulation, NoticesAMissingWaitForCopies) {
  EXPECT_FALSE(check_edited("kernels/upfirdn2d/tiled.cuh", "wait_for_copies();", "").ok());
}

class EmulationOfAnySignature : public testing::Test {
 protected:
  static Sources sources() {
    Sources all = builtin_sources();
    all.add(std::array{EmbeddedFile{"tests/add.cuh", R"(
      extern "C" __global__ void __launch_bounds__(2) add(const int* __restrict__ a, const short* __restrict__ b,
          const int* __restrict__ absent, const char* __restrict__ c, int* __restrict__ spare,
          int* __restrict__ sum, const int scale) {
        const unsigned i = threadIdx.x;
        *spare = absent == nullptr;
        sum[i] = (a[i] + b[i] + c[i]) * scale;
      })"}});
    return all;
  }

  EmulatedDevice device{sources()};
  Recipe recipe{.launches = {{.call = GpuCall{.kernel = {"add", "tests/add.cuh", {}}, .block = {2}},
                              .arguments = {Binding::input(), Binding::input(1), Binding::input(2),
                                            Binding::constants(), Binding::workspace(), Binding::output()},
                              .parameters = bytes_of(2)}},
                .constants = {std::byte{100}, std::byte{50}}};
};

TEST_F(EmulationOfAnySignature, GivesEachPointerItsBinding) {
  const std::array a{1, 2};
  const std::array<short, 2> b{10, 20};
  std::array sum{0, 0};
  int spare = 0;
  device.load(recipe)->run({{a.data(), b.data()}, {sum.data()}, &spare});
  EXPECT_EQ(sum, (std::array{222, 144}));
  EXPECT_EQ(spare, 1);
}

TEST_F(EmulationOfAnySignature, RefusesALaunchThatDoesNotMatchIt) {
  Recipe fewer = recipe;
  fewer.launches[0].arguments.pop_back();
  EXPECT_THROW(std::ignore = device.load(fewer), DeviceError);
  Recipe wider = recipe;
  wider.launches[0].parameters = bytes_of(2.0);
  EXPECT_THROW(std::ignore = device.load(wider), DeviceError);
  std::get<GpuCall>(recipe.launches[0].call).block = {3};
  EXPECT_THROW(device.load(recipe)->run({}), DeviceError);
}

TEST(EmulationDeathTest, NoticesAReadPastTheInput) {
  EXPECT_DEATH(check_edited("kernels/common/stage.cuh", "within(y, height)", "within(y, height + 1)"),
               "heap-buffer-overflow");
}

}  // namespace
}  // namespace ft
