// libfirtune through its public headers.

#include <gmock/gmock.h>

#include <firtune/firtune.hpp>

#include <semaphore>
#include <sstream>
#include <thread>

#include "tests/support/child.hpp"
#include "tests/support/system.hpp"

namespace firtune {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Selector plain_selector() { return Selector{{.ignore_environment = true}}; }

std::vector<float> run(const Problem& problem, const std::vector<float>& input,
                       const std::vector<float>& filter = {}) {
  std::vector<float> output(problem.output().elements());
  plain_selector().plan(problem, Device::cpu()).run({input.data(), filter.data(), output.data()});
  return output;
}

Problem doubling() {
  return Problem::upfirdn2d({.filter_shape = {1, 2}, .up = {2, 1}, .padding = {1, 0, 0, 0}},
                            Tensor::dense(DType::float32, {1, 1, 1, 3}));
}

TEST(Api, RunsUpfirdn2dAndItsAdjoint) {
  EXPECT_THAT(run(doubling(), {1, 2, 3}, {1, 10}), ElementsAre(1, 10, 2, 20, 3, 30));
  EXPECT_THAT(run(doubling().adjoint(doubling().output()), {1, 2, 3, 4, 5, 6}, {1, 10}),
              ElementsAre(21, 43, 65));
}

TEST(Api, RunsInterpolateInBothDirections) {
  const Interpolate op{.mode = Mode::bilinear, .size = {1, 3}, .align_corners = true};
  const Problem forward = Problem::interpolate(op, Tensor::dense(DType::float32, {1, 1, 1, 2}));
  EXPECT_THAT(run(forward, {2, 4}), ElementsAre(2, 3, 4));
  const Problem backward = Problem::interpolate_backward(op, forward.output(), {1, 2});
  EXPECT_THAT(run(backward, {1, 2, 4}), ElementsAre(2, 5));
  EXPECT_THAT(run(forward.adjoint(forward.output()), {1, 2, 4}), ElementsAre(2, 5));
  EXPECT_THAT(run(backward.adjoint(backward.output()), {2, 4}), ElementsAre(2, 3, 4));
}

TEST(Api, TheOutputKeepsTheInputsMemoryFormat) {
  const auto strides = [](const Shape& sizes, Layout layout) {
    return Problem::interpolate({.scale_factor = {2, 2}}, Tensor::dense(DType::float16, sizes, layout))
        .output()
        .strides;
  };
  EXPECT_EQ(strides({2, 3, 4, 5}, Layout::nchw), (Shape{240, 80, 10, 1}));
  EXPECT_EQ(strides({2, 3, 4, 5}, Layout::nhwc), (Shape{240, 1, 30, 3}));
  EXPECT_EQ(strides({2, 3, 1, 1}, Layout::nhwc), (Shape{12, 1, 6, 3}));
}

TEST(Api, WritesIntoAStridedOutput) {
  std::vector<float> output(12);
  const std::vector<float> input{1, 2, 3};
  const std::vector<float> filter{1, 10};
  const Problem problem = doubling().into({DType::float32, {1, 1, 1, 6}, {0, 0, 0, 2}});
  plain_selector().plan(problem, Device::cpu()).run({input.data(), filter.data(), output.data() + 1});
  EXPECT_THAT(output, ElementsAre(0, 1, 0, 10, 0, 2, 0, 20, 0, 3, 0, 30));
}

TEST(Api, AnEmptyBatchNeedsNoPointers) {
  const Problem problem =
      Problem::upfirdn2d({.filter_shape = 4}, Tensor::dense(DType::float32, {0, 3, 8, 8}));
  EXPECT_EQ(problem.output().sizes, (Shape{0, 3, 5, 5}));
  EXPECT_NO_THROW(plain_selector().plan(problem, Device::cpu()).run({}));
}

TEST(Api, RunRefusesBadPointers) {
  const Plan plan = plain_selector().plan(doubling(), Device::cpu());
  std::vector<float> memory(32);
  float* at = memory.data();
  EXPECT_THAT(
      [&] {
        plan.run({at + 1, at + 8, at + 16});
      },
      ThrowsMessage<Error>(HasSubstr("multiple of 16")));
  EXPECT_THAT([&] { plan.run({at, nullptr, at + 16}); }, ThrowsMessage<Error>(HasSubstr("filter is null")));
  EXPECT_THAT([&] { plan.run({at, at + 8, at}); }, ThrowsMessage<Error>(HasSubstr("in place")));
}

TEST(Api, BadProblemsSayWhy) {
  const Tensor input = Tensor::dense(DType::float32, {1, 1, 4, 4});
  EXPECT_THAT(
      [&] {
        Problem::upfirdn2d({.up = {0, 1}}, input);
      },
      ThrowsMessage<Error>(HasSubstr("up is [0, 1]")));
  EXPECT_THAT([&] { Problem::interpolate({}, input); }, ThrowsMessage<Error>(HasSubstr("size is missing")));
  EXPECT_THAT(
      [&] {
        Problem::interpolate_backward({.size = {5, 5}}, input, {2, 2});
      },
      ThrowsMessage<Error>(HasSubstr("expected [1, 1, 5, 5]")));
  EXPECT_THAT([&] { (void)plain_selector().plan(doubling().into(input), Device::cpu()); },
              ThrowsMessage<Error>(HasSubstr("output.sizes is")));
}

TEST(Api, EachKindOfFailureHasItsStatus) {
  const auto status = [](const auto& call) {
    try {
      (void)call();
    } catch (const Error& error) {
      return error.status();
    }
    return firtune_status{FIRTUNE_OK};
  };
  EXPECT_EQ(status([] { return Selector{{.table_text = "{"}}; }), FIRTUNE_BAD_INPUT);
  EXPECT_EQ(status([] { return plain_selector().plan(doubling(), Device::cuda(999)); }), FIRTUNE_NO_DEVICE);
  EXPECT_EQ(status([] { return plain_selector().plan(doubling(), Device::cpu(), {.strict = true}); }),
            FIRTUNE_NOT_CHECKED);
}

TEST(Api, TakesAStructOfALaterReleaseOnlyWhileItsNewFieldsAreZero) {
  struct {
    firtune_selector_options known;
    std::int64_t later;
  } options{};
  firtune_selector* selector = nullptr;
  EXPECT_EQ(firtune_selector_create(&options.known, &selector), FIRTUNE_BAD_INPUT);
  EXPECT_THAT(firtune_last_error(), HasSubstr("struct_size is 0"));
  options.known.struct_size = sizeof options;
  EXPECT_EQ(firtune_selector_create(&options.known, &selector), FIRTUNE_OK);
  firtune_selector_destroy(selector);
  options.later = 1;
  EXPECT_EQ(firtune_selector_create(&options.known, &selector), FIRTUNE_BAD_INPUT);
  EXPECT_EQ(selector, nullptr);
}

TEST(Api, WritesNothingBeyondAStructWhateverItsSizeSays) {
  const firtune_interpolate op{.struct_size = sizeof op, .size = {2, 2}};
  const firtune_tensor input = detail::to_c(Tensor::dense(DType::float32, {1, 1, 1, 1}));
  for (const std::size_t size : {std::size_t{0}, sizeof input - 8, sizeof input, sizeof input + 3,
                                 sizeof input + 64, std::size_t{1} << 20, ~std::size_t{0}}) {
    struct {
      firtune_tensor tensor;
      std::array<char, 256> after;
    } memory{{size}};
    memory.after.fill('x');
    const bool plausible = size == sizeof input || size == sizeof input + 64;
    EXPECT_EQ(firtune_interpolate_output(&op, &input, &memory.tensor) == FIRTUNE_OK, plausible) << size;
    EXPECT_EQ(memory.tensor.sizes[3], plausible ? 2 : 0) << size;
    EXPECT_THAT(memory.after, testing::Each('x')) << size;
  }
}

// The sample 3 through `op`, by the C API.
class InC : public testing::Test {
 protected:
  InC() {
    const firtune_selector_options options{
        .struct_size = sizeof options,
        .log = [](void* all,
                  const char* text) { *static_cast<std::string*>(all) += std::string{text} + '\n'; },
        .log_context = &warnings,
        .ignore_environment = 1};
    firtune_selector_create(&options, &selector);
  }
  ~InC() override {
    firtune_plan_release(plan);
    firtune_selector_destroy(selector);
  }

  float result() {
    firtune_plan_release(plan);
    detail::check(firtune_plan_upfirdn2d(selector, &op, &tensor, &tensor, FIRTUNE_CPU, nullptr, &plan));
    const float x = 3;
    float y = -1;
    const firtune_run_arguments arguments{.struct_size = sizeof arguments, .input = &x, .output = &y};
    detail::check(firtune_plan_run(plan, &arguments));
    return y;
  }

  firtune_upfirdn2d op{.struct_size = sizeof op, .up = {1, 1}, .down = {1, 1}};
  const firtune_tensor tensor{sizeof tensor, FIRTUNE_FLOAT32, 0, {1, 1, 1, 1}, {1, 1, 1, 1}};
  firtune_selector* selector = nullptr;
  firtune_plan* plan = nullptr;
  std::string warnings;
};

TEST_F(InC, AGainThatIsLeftOutIsRefusedAndZeroOnPurposeGivesZeros) {
  EXPECT_THAT([&] { result(); }, ThrowsMessage<Error>(HasSubstr("gain_is_set")));
  EXPECT_EQ(firtune_upfirdn2d_adjoint(&op, &tensor, &op), FIRTUNE_BAD_INPUT);
  firtune_tensor output{.struct_size = sizeof output};
  EXPECT_EQ(firtune_upfirdn2d_output(&op, &tensor, &output), FIRTUNE_OK);
  op.gain = 2;
  EXPECT_EQ(result(), 6);
  op.gain = 0;
  op.gain_is_set = 1;
  EXPECT_EQ(result(), 0);
  ASSERT_EQ(firtune_upfirdn2d_adjoint(&op, &tensor, &op), FIRTUNE_OK);
  EXPECT_EQ(result(), 0);
  EXPECT_EQ(warnings, "");
  EXPECT_THAT(run(Problem::upfirdn2d({.gain = 0}, detail::from_c(tensor)), {3}), ElementsAre(0));
}

TEST_F(InC, AFilterWhoseRankIsLeftOutIsRefused) {
  op.gain = 1;
  op.filter_shape[0] = op.filter_shape[1] = 4;
  EXPECT_THAT([&] { result(); }, ThrowsMessage<Error>(HasSubstr("filter_rank is 0")));
}

TEST_F(InC, StructsOfTheFirstReleaseAreNeitherReadNorWrittenPastTheirEnd) {
  op.struct_size = 112;
  op.gain_is_set = 0;
  EXPECT_EQ(result(), 0);
  EXPECT_EQ(result(), 0);
  EXPECT_THAT(warnings, testing::MatchesRegex("gain is 0[^\n]*\n"));
  op.gain = 2;
  op.gain_is_set = 77;
  ASSERT_EQ(firtune_upfirdn2d_adjoint(&op, &tensor, &op), FIRTUNE_OK);
  EXPECT_EQ(result(), 6);
  EXPECT_EQ(op.gain_is_set, 77);
  firtune_plan_info info{.struct_size = 32, .table = "the caller's"};
  ASSERT_EQ(firtune_plan_describe(plan, &info), FIRTUNE_OK);
  EXPECT_EQ(info.match, FIRTUNE_MATCH_DEFAULT);
  EXPECT_STREQ(info.table, "the caller's");
}

template <class... Numbers>
constexpr bool kIsPadding = requires(Numbers... numbers) {
  Upfirdn2d{.padding = {numbers...}};
};

TEST(Api, APaddingIsOneNumberForAllSidesOrFour) {
  using Sides = std::array<std::int64_t, 4>;
  EXPECT_EQ(Upfirdn2d{.padding = {1}}.padding, (Sides{1, 1, 1, 1}));
  EXPECT_EQ(Upfirdn2d{}.padding, (Sides{0, 0, 0, 0}));
  EXPECT_EQ((Upfirdn2d{.padding = {{1, 2, 3, 4}}}.padding), (Sides{1, 2, 3, 4}));
  const auto [left, right, top, bottom] = Upfirdn2d{.padding = Sides{1, 2, 3, 4}}.padding;
  EXPECT_THAT((Sides{left, right, top, bottom}), ElementsAre(1, 2, 3, 4));
  static_assert(kIsPadding<int, int, int, int> && !kIsPadding<int, int> && !kIsPadding<int, int, int>);
}

TEST(Api, ANegativeGpuIsNotTheCpu) { EXPECT_THROW(Device::cuda(-1), Error); }

TEST(Api, ATableWithNothingForTheDeviceWarnsOnce) {
  std::vector<std::string> warnings;
  const Selector selector{{.table_path = "tests/released/0.1.0/h100.json",
                           .log = [&](const char* text) { warnings.emplace_back(text); },
                           .ignore_environment = true}};
  EXPECT_THAT(warnings, testing::IsEmpty());
  for (const int threads : {1, 2})
    EXPECT_EQ(selector.plan(doubling(), Device::cpu(), {.threads = threads}).table(), "");
  EXPECT_THAT(warnings, ElementsAre(HasSubstr("tests/released/0.1.0/h100.json has nothing for")));
}

TEST(Api, ThreadsStartAnewInAForkedChild) {
  const Problem problem = Problem::upfirdn2d({.gain = 2}, Tensor::dense(DType::float32, {4, 4, 256, 256}));
  const Plan plan = plain_selector().plan(problem, Device::cpu(), {.threads = 3});
  const auto runs_right = [&] {
    const std::vector<float> input(problem.input().elements(), 1);
    std::vector<float> output(input.size());
    plan.run({input.data(), nullptr, output.data()});
    return output == std::vector<float>(input.size(), 2);
  };
  ASSERT_TRUE(runs_right());
  // The caller would do all the work of workers that are missing, so the result alone shows nothing.
  const auto threads = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/task"}, {});
  };
  EXPECT_TRUE(ft::holds_in_child([&] { return runs_right() && threads() == 3; }));
}

// The log is called in the middle of planning, so it can hold a thread there.
TEST(Api, AForkDoesNotWaitForTheLog) {
  std::binary_semaphore in_log{0};
  std::binary_semaphore forked{0};
  const auto log = [&](const char*) {
    in_log.release();
    EXPECT_TRUE(forked.try_acquire_for(std::chrono::seconds{30}));
  };
  const Selector selector{
      {.table_path = "tests/released/0.1.0/h100.json", .log = log, .ignore_environment = true}};
  const auto plans = [&] { return selector.plan(doubling(), Device::cpu()).workspace_bytes() == 0; };
  const std::jthread planner{plans};
  in_log.acquire();
  EXPECT_TRUE(ft::holds_in_child(plans));
  forked.release();
}

TEST(Api, AChildCanPlanWhateverOtherThreadsWereDoing) {
  const Selector selector{{.plan_cache_bytes = 50'000, .ignore_environment = true}};
  const auto plans = [&](int width, int threads) {
    const Problem problem = Problem::upfirdn2d({}, Tensor::dense(DType::float32, {1, 1, 1, width}));
    return selector.plan(problem, Device::cpu(), {.threads = threads}).workspace_bytes() == 0;
  };
  const std::jthread repeating{[&](const std::stop_token& stop) {
    const Problem problem = doubling();
    while (!stop.stop_requested()) std::ignore = selector.plan(problem, Device::cpu());
  }};
  const std::jthread changing{[&](const std::stop_token& stop) {
    for (int i = 0; !stop.stop_requested(); ++i) plans(1 + i % 100, 1 + i % 4096);
  }};
  for (int i = 0; i < 150; ++i) ASSERT_TRUE(ft::holds_in_child([&] { return plans(101, 1); })) << i;
}

// A plan's `config` lives as long as it does, so one address means one plan.
TEST(Api, ALargePlanPushesNoOthersOutOfTheCache) {
  const firtune_selector_options options{
      .struct_size = sizeof options, .plan_cache_bytes = 1 << 18, .ignore_environment = 1};
  firtune_selector* selector = nullptr;
  detail::check(firtune_selector_create(&options, &selector));
  std::vector<std::shared_ptr<firtune_plan>> held;
  const auto identity = [&](std::int64_t width) {
    const firtune_interpolate op{.struct_size = sizeof op, .mode = FIRTUNE_BICUBIC, .size = {1, width}};
    const firtune_tensor input = detail::to_c(Tensor::dense(DType::float32, {1, 1, 1, 7}));
    const firtune_tensor output = detail::to_c(Tensor::dense(DType::float32, {1, 1, 1, width}));
    firtune_plan* plan = nullptr;
    detail::check(firtune_plan_interpolate(selector, &op, &input, &output, FIRTUNE_CPU, nullptr, &plan));
    held.emplace_back(plan, firtune_plan_release);
    auto info = detail::blank<firtune_plan_info>();
    detail::check(firtune_plan_describe(plan, &info));
    return static_cast<const void*>(info.config);
  };
  const void* small = identity(8);
  EXPECT_NE(identity(100'000), identity(100'000));
  EXPECT_EQ(identity(8), small);
  for (int width = 9; width < 100; ++width) identity(width);
  EXPECT_NE(identity(8), small);
  firtune_selector_destroy(selector);
}

TEST(Library, ExportsOnlyItsApiAndNeedsNeitherCudaNorOpenMp) {
  const std::string library = ft::built_program("../lib/libfirtune.so");
  std::istringstream symbols{
      ft::run_program({"nm", "--dynamic", "--defined-only", "--format=just-symbols", library}).out};
  int count = 0;
  for (std::string symbol; symbols >> symbol; ++count) EXPECT_THAT(symbol, testing::StartsWith("firtune_"));
  EXPECT_GT(count, 10);
  const std::string needs = ft::run_program({"readelf", "--dynamic", library}).out;
  EXPECT_THAT(needs, HasSubstr("libc.so"));
  EXPECT_THAT(needs, testing::Not(testing::ContainsRegex("lib(cuda|nvrtc|gomp|benchmark)")));
}

TEST(Library, ItsHeaderIsC99) {
  const ft::Finished compiler =
      ft::run_program({"cc", "-std=c99", "-pedantic", "-Wall", "-Werror", "-fsyntax-only", "-x", "c",
                       "selector/include/firtune/firtune.h"});
  EXPECT_EQ(compiler.status, 0) << compiler.err;
}

TEST(Example, RunsFromATableThatTheTunerWrote) {
  const ft::ScratchDir scratch;
  const std::string workloads = scratch.write("w.json", R"({"workloads": [
    {"op": "upfirdn2d", "shape": [1, 3, 32, 32], "filter_shape": [4, 4], "up": 2, "padding": [2, 1, 2, 1]}]})");
  const ft::Finished tuned = ft::run_program(
      {ft::built_program("firtune"), "tune", workloads, "--device", "cpu", "-o", scratch / "table.json"});
  ASSERT_EQ(tuned.status, 0) << tuned.err;
  // The example's own size would take long to tune.
  ASSERT_EQ(ft::run_program({"sed", "-i", "s/1, 3, 32, 32/4, 3, 512, 512/", scratch / "table.json"}).status,
            0);
  const ft::Finished example = ft::run_program({ft::built_program("upsample"), scratch / "table.json"});
  EXPECT_EQ(example.status, 0) << example.err;
  EXPECT_THAT(example.out,
              HasSubstr("from " + scratch / "table.json" + "\nthe output is 1024 by 1024, and 0.5 away"));
  EXPECT_EQ(example.err, "");
}

}  // namespace
}  // namespace firtune
