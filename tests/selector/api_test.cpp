// libfirtune through its public headers.

#include <gmock/gmock.h>
#include <sys/wait.h>
#include <unistd.h>

#include <firtune/firtune.hpp>

#include <sstream>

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
      ThrowsMessage<Error>(HasSubstr("expected float32 [1, 1, 5, 5]")));
  EXPECT_THAT([&] { (void)plain_selector().plan(doubling().into(input), Device::cpu()); },
              ThrowsMessage<Error>(HasSubstr("output is")));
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

TEST(Api, ThreadsStartAnewInAForkedChild) {
  const Problem problem = Problem::upfirdn2d({.gain = 2}, Tensor::dense(DType::float32, {4, 4, 64, 64}));
  const Plan plan = plain_selector().plan(problem, Device::cpu(), {.threads = 3});
  const auto runs_right = [&] {
    const std::vector<float> input(problem.input().elements(), 1);
    std::vector<float> output(input.size());
    plan.run({input.data(), nullptr, output.data()});
    return output == std::vector<float>(input.size(), 2);
  };
  ASSERT_TRUE(runs_right());
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    _exit(runs_right() ? 0 : 1);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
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
  const ft::Finished example = ft::run_program({ft::built_program("upsample"), scratch / "table.json"});
  EXPECT_EQ(example.status, 0) << example.err;
  EXPECT_THAT(example.out, HasSubstr("from the table\nthe output is 1024 by 1024, and 0.5 away"));
}

}  // namespace
}  // namespace firtune
