// The ranges, as the tool in nvtx_injection.cpp sees them.

#include <gmock/gmock.h>

#include "core/text.hpp"
#include "device/cuda/compiler.hpp"
#include "tests/support/families.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::MatchesRegex;
using testing::StartsWith;

std::vector<std::string> ranges_of(std::vector<std::string> words) {
  words.insert(words.begin(),
               {"env", "NVTX_INJECTION64_PATH=" + built_program("../lib/libnvtx_injection.so")});
  const Finished finished = run_program(words);
  EXPECT_EQ(finished.status, 0) << finished.err;
  std::vector<std::string> ranges;
  for (const std::string& line : split(finished.err, '\n')) {
    if (line.starts_with("nvtx ")) ranges.push_back(line.substr(5));
  }
  return ranges;
}

std::vector<std::string> ranges_of(const std::string& command, const std::string& flag) {
  const ScratchDir scratch;
  const std::string file = scratch.write(
      "w.json", json_text("{'workloads': [{'name': 'a/b', 'op': 'upfirdn2d', 'shape': [1, 2, 8, 9]}]}"));
  return ranges_of({built_program("firtune"), command, file, "--device=cpu", "--config=stock", flag});
}

TEST(Nvtx, ProfileWarmsUpOutsideTheRanges) {
  const auto run = MatchesRegex("firtune@a/b > firtune@run upfirdn2d/[^ ]+ 1x2x8x9 stock");
  EXPECT_THAT(ranges_of("profile", "--launches=2"),
              ElementsAre(StartsWith("firtune@load "), "firtune@a/b", run, run));
}

TEST(Nvtx, BenchNestsItsRunsInChecksAndTimings) {
  const std::vector<std::string> ranges = ranges_of("bench", "--benchmark_repetitions=1");
  EXPECT_THAT(ranges, Each(StartsWith("firtune@a/b")));
  for (const std::string step : {"check", "time"}) {
    EXPECT_THAT(ranges, Contains(MatchesRegex("firtune@a/b > firtune@" + step +
                                              " [^>]+ stock > firtune@run [^>]+ stock")));
  }
  EXPECT_THAT(ranges, Contains(MatchesRegex("firtune@a/b > firtune@time [^>]+ floor")));
}

TEST(Nvtx, AUsersProgramHasARangeForEachRun) {
  EXPECT_THAT(ranges_of({built_program("upsample")}),
              ElementsAre(StartsWith("firtune@load "), MatchesRegex("firtune@run .* 4x3x512x512 .+")));
}

TEST(Nvtx, CompilesWithNoToolAttached) {
  Compiler compiler{{.sources = test_catalog().sources()}, 90, 13};
  EXPECT_NE(compiler.code({"firtune_copy", "tuner/measure/copy_kernel.cuh", {{"kPerThread", 2}}}), "");
}

TEST(Nvtx, ACompileHasARangeThatNamesItsKernel) {
  EXPECT_THAT(ranges_of({built_program("firtune_tests"), "--gtest_filter=Nvtx.CompilesWithNoToolAttached"}),
              ElementsAre("firtune@compile firtune_copy kPerThread=2"));
}

}  // namespace
}  // namespace ft
