// libfirtune on a driver that takes every liberty that its documentation allows. No GPU is needed.

#include <dlfcn.h>
#include <gtest/gtest.h>
#include <firtune/firtune.hpp>

#include <regex>
#include <set>

#include "core/files.hpp"
#include "tests/support/child.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

class FakeDriver : public testing::Test {
 protected:
  // In a new process, where the fake is the first to go by the driver's name.
  void expect(const std::function<bool()>& claim) {
    GTEST_FLAG_SET(death_test_style, "threadsafe");
    EXPECT_EXIT(std::_Exit(load() && claim() ? 0 : 1), testing::ExitedWithCode(0), "");
  }

  long& state(const char* name) const { return *static_cast<long*>(dlsym(library_, name)); }
  void reset() const { reinterpret_cast<int (*)()>(dlsym(library_, "cuDevicePrimaryCtxReset"))(); }

  static firtune::Plan plan(const firtune::Selector& selector, std::int64_t width = 8) {
    const auto input = firtune::Tensor::dense(firtune::DType::float32, {1, 1, 1, width});
    const firtune::Interpolate op{.mode = firtune::Mode::bicubic, .scale_factor = {1, 2}};
    return selector.plan(firtune::Problem::interpolate(op, input), firtune::Device::cuda());
  }

  static void run(const firtune::Plan& plan) {
    alignas(16) std::array<char, 32> memory{};
    plan.run({.input = memory.data(), .output = &memory[16]});
  }

 private:
  bool load() {
    const ScratchDir dir;
    const std::string imports = read_file("device/cuda/driver.hpp");
    const std::regex imported{R"(\b(cu[A-Z]\w+))"};
    std::set<std::string> names;
    for (std::sregex_iterator name{imports.begin(), imports.end(), imported}, end; name != end; ++name) {
      for (const char* version : {"", "_v2"}) names.insert(name->str(1) + version);
    }
    std::string rest;
    for (const std::string& name : names)
      rest += "__attribute__((weak)) int " + name + "(void) { return 0; }\n";
    const Finished built =
        run_program({"cc", "-shared", "-fPIC", "-Wl,-soname,libcuda.so.1", "-o", dir / "fake.so",
                     "tests/device/fake_driver.c", dir.write("rest.c", rest)});
    std::fputs(built.err.c_str(), stderr);
    library_ = dlopen((dir / "fake.so").c_str(), RTLD_NOW);
    return library_ != nullptr;
  }

  void* library_ = nullptr;
};

TEST_F(FakeDriver, NewSelectorsLoadNothingAgain) {
  expect([&] {
    for (int i = 0; i < 3; ++i) run(plan(firtune::Selector{}));
    return state("fake_modules") == 1 && state("fake_allocations") == 1;
  });
}

TEST_F(FakeDriver, WeightsAreFreedOnlyOnceTheirLaunchesHaveEnded) {
  expect([&] {
    const firtune::Selector selector{{.plan_cache_bytes = 1}};
    for (int i = 0; i < 20; ++i) run(plan(selector, 32768 + 4 * i));  // over a megabyte each
    const long in_flight = state("fake_allocations");
    state("fake_launches_ended") = state("fake_launches");
    run(plan(selector));
    return in_flight == 20 && state("fake_allocations") <= 9;
  });
}

TEST_F(FakeDriver, NoHandleIsUsedAfterAReset) {
  expect([&] {
    const firtune::Selector selector;
    const firtune::Plan old = plan(selector);
    reset();
    run(old);
    reset();
    run(plan(selector, 12));
    run(plan(selector));
    return state("fake_launches") == 3;
  });
}

TEST_F(FakeDriver, ALaunchIsInTheCurrentGreenContextAndElseInThePrimaryOne) {
  expect([&] {
    const firtune::Plan resize = plan(firtune::Selector{});
    const auto launch_under = [&](long current) {
      state("fake_current") = current;
      run(resize);
      return state("fake_current") == current ? state("fake_launch_context") : -1;
    };
    return launch_under(0) == 1 && launch_under(1) == 1 && launch_under(2) == 2 && launch_under(3) == 1;
  });
}

TEST_F(FakeDriver, AChildIsToldThatItWasForkedOnlyIfCudaHadStarted) {
  expect([&] {
    const auto failure = [](const std::function<void()>& work) -> std::string {
      try {
        work();
        return "";
      } catch (const firtune::Error& error) {
        return error.what();
      }
    };
    const firtune::Selector selector;
    if (!holds_in_child([&] { return failure([&] { run(plan(selector)); }).empty(); })) return false;
    const firtune::Plan resize = plan(selector);
    return holds_in_child([&] {
      return failure([&] { run(resize); }).starts_with("this process was forked") &&
             failure([&] { plan(selector, 12); }).starts_with("this process was forked");
    });
  });
}

}  // namespace
}  // namespace ft
