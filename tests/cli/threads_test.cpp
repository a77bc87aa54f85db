#include <gmock/gmock.h>
#include <sched.h>

#include <thread>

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
  EXPECT_EQ(tune(file, {"--threads", "0"}).status, 2);
}

TEST_F(ThreadsFlag, ReachesTheWorkerAndNoTimeIsReusedAcrossIt) {
  const std::string file = workloads({small(8)});
  for (const int threads : {3, 5}) {
    const std::size_t before = threads == 3 ? 0 : journal().size();
    const Finished run = tune(file, {"--threads", std::to_string(threads)});
    ASSERT_EQ(run.status, 0) << run.err;
    EXPECT_THAT(run.err, Not(Says("took ")));
    EXPECT_EQ(journal().at(before).threads, threads);
  }
  EXPECT_THAT(tune(file, {"--threads", "3"}).err, Says("took "));
}

// Keeps this thread, and the programs that it starts, on one core, and keeps that core busy.
class BusyCore {
 public:
  BusyCore() {
    sched_getaffinity(0, sizeof allowed_, &allowed_);
    cpu_set_t one{};
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    for (std::jthread& spinner : spinners_) {
      spinner = std::jthread{[](const std::stop_token& stop) {
        while (!stop.stop_requested()) continue;
      }};
    }
  }
  ~BusyCore() { sched_setaffinity(0, sizeof allowed_, &allowed_); }

 private:
  cpu_set_t allowed_{};
  std::array<std::jthread, 2> spinners_;
};

using BusyCpu = Tuning;

TEST_F(BusyCpu, MarksItsTimesAndLeavesTheDefault) {
  if (!std::filesystem::exists("/proc/self/schedstat")) GTEST_SKIP() << "this Linux keeps no count of waits";
  const std::string file = workloads({"'op':'upfirdn2d','shape':[1,4,256,256],'filter_shape':[4,4]"});
  const BusyCore busy;
  const Finished run = tune(file, {"--family", "stock"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, Says("the CPU was busy"));
  EXPECT_TRUE(journal().at(0).outcome.conditions.busy);
  EXPECT_EQ(read_table_if_any(table).devices.at(0).entries.at(0).config, journal().at(0).trial.config);
}

}  // namespace
}  // namespace ft
