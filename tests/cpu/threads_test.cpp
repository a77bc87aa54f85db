#include "device/cpu/threads.hpp"

#include <gmock/gmock.h>
#include <pthread.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <latch>
#include <thread>

#include "device/cpu/cpu_device.hpp"
#include "tests/support/families.hpp"
#include "tests/support/values.hpp"

namespace ft {
namespace {

std::int64_t default_tasks(const std::string& fields) {
  const Problem problem = problem_from(fields);
  const DeviceInfo cpu = CpuDevice{16}.info();
  const Recipe recipe = test_catalog().lower(test_catalog().default_config(problem, cpu), problem, cpu);
  return std::get<CpuCall>(recipe.launches.back().call).tasks;
}

const std::vector<std::string> kOperators{"'op':'upfirdn2d','filter_shape':[4,4],'padding':1,",
                                          "'op':'upfirdn2d','filter_shape':[12],'down':2,",
                                          "'op':'interpolate','mode':'nearest','scale_factor':1.5,",
                                          "'op':'interpolate','mode':'bicubic','scale_factor':1.5,",
                                          "'op':'interpolate_backward','mode':'bicubic','scale_factor':1.5,"};

TEST(Threads, OneLargeImageIsSharedOutAndASmallProblemIsNot) {
  for (const std::string& op : kOperators) {
    EXPECT_GE(default_tasks(op + "'shape':[1,1,2048,2048]"), 64) << op;
    EXPECT_GE(default_tasks(op + "'shape':[1,64,256,256],'layout':'nhwc'"), 64) << op;
    EXPECT_EQ(default_tasks(op + "'shape':[2,8,24,24]"), 1) << op;
  }
}

TEST(Threads, ACallerNeedsLittleStack) {
  for (const std::string& op : kOperators) {
    for (const char* tensor : {"'shape':[1,2,40,41]", "'shape':[1,24,21,17],'layout':'nhwc'"}) {
      const Problem problem = problem_from(op + tensor);
      Dice dice{32};
      const std::vector<std::byte> input = encode(problem.dtype(), dice.values(problem.input.elements()));
      const std::vector<double> filter = dice.values(problem.filter_taps());
      CpuDevice device{1};
      const Config config = test_catalog().default_config(problem, device.info());
      std::vector<std::byte> output;
      std::function<void()> run = [&] { output = run_on_bytes(device, problem, config, input, filter); };

      pthread_attr_t small{};
      pthread_attr_init(&small);
      pthread_attr_setstacksize(&small, 128 << 10);
      pthread_t thread{};
      const auto start = [](void* work) -> void* {
        (*static_cast<std::function<void()>*>(work))();
        return nullptr;
      };
      ASSERT_EQ(pthread_create(&thread, &small, start, &run), 0);
      pthread_join(thread, nullptr);
      pthread_attr_destroy(&small);
      EXPECT_TRUE(output == run_on_bytes(device, problem, config, input, filter)) << op << tensor;
    }
  }
}

// The default tiles follow the thread count. A NaN among the inputs must spread no further for that.
TEST(Threads, TheBitsAreTheSameAtAnyCount) {
  for (const std::string& op : kOperators) {
    for (const char* tensor : {"'shape':[1,1,300,301]", "'shape':[1,24,61,67],'layout':'nhwc'"}) {
      ASSERT_GT(default_tasks(op + tensor), 1) << op << tensor;
      const Problem problem = problem_from(op + tensor);
      Dice dice{31};
      std::vector<double> values = dice.values(problem.input.elements());
      values[values.size() / 2] = NAN;
      const std::vector<std::byte> input = encode(problem.dtype(), values);
      const std::vector<double> filter = dice.values(problem.filter_taps());
      const auto run = [&](int threads) {
        CpuDevice device{threads};
        return run_on_bytes(device, problem, test_catalog().default_config(problem, device.info()), input,
                            filter);
      };
      const std::vector<std::byte> alone = run(1);
      for (const int threads : {2, 3, 16}) EXPECT_TRUE(run(threads) == alone) << op << tensor << threads;
    }
  }
}

TEST(Threads, EachTaskRunsOnceWhileCallersShareAPool) {
  const auto call_often = [] {
    for (int count = 0; count < 300; ++count) {
      std::vector<int> runs(count);
      parallel_for(5, count, [&](std::int64_t i) { ++runs[i]; });
      ASSERT_THAT(runs, testing::Each(1));
    }
  };
  const std::jthread other{call_often};
  call_often();
}

// It would hang with fewer.
void meet(int threads) {
  std::latch all{threads};
  parallel_for(threads, threads, [&](std::int64_t) { all.arrive_and_wait(); });
}

TEST(Threads, AsManyRunAsWereAskedForAlsoInAForkedChild) {
  meet(4);
  std::this_thread::sleep_for(std::chrono::milliseconds{5});  // so that the workers sleep
  meet(4);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    meet(4);
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace ft
