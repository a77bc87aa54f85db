#include "tests/support/families.hpp"

#include <gtest/gtest.h>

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
  return Checker{device, problem, {.guard_bytes = 0}}.check_twice(*device.load(recipe));
}

TEST(Emulation, NoticesAMissingBarrier) {
  EXPECT_FALSE(check_edited("kernels/upfirdn2d/tiled.cuh", "__syncthreads();", "").ok());
}

TEST(Emulation, NoticesAMissingWaitForCopies) {
  EXPECT_FALSE(check_edited("kernels/upfirdn2d/tiled.cuh", "wait_for_copies();", "").ok());
}

TEST(EmulationDeathTest, NoticesAReadPastTheInput) {
  EXPECT_DEATH(check_edited("kernels/common/stage.cuh", "within(y, height)", "within(y, height + 1)"),
               "heap-buffer-overflow");
}

}  // namespace
}  // namespace ft
