#include <gmock/gmock.h>

#include "core/files.hpp"
#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

using ThreadsFlag = Tuning;

TEST_F(ThreadsFlag, SetsTheCountOfTheCpu) {
  const std::string file = workloads({small(8)});
  const Finished run =
      firtune({"bench", file, "--device", "cpu", "--threads", "3", "--benchmark_repetitions=1",
               "--benchmark_filter=/selected/", "-o", dir / "results.json"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(read_file(dir / "results.json"), testing::HasSubstr("\"processors\": \"3\""));
  EXPECT_EQ(tune(file, {"--threads", "3"}).status, 0);
  EXPECT_EQ(tune(file, {"--threads", "0"}).status, 2);
}

}  // namespace
}  // namespace ft
