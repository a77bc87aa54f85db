// The C entry point that takes any operator, and its C++ wrapper.

#include <gmock/gmock.h>
#include <firtune/firtune.hpp>

#include <array>
#include <memory>
#include <numbers>
#include <vector>

namespace {

using testing::HasSubstr;

class ProblemApi : public testing::Test {
 protected:
  static firtune_operand image(const char* name, std::int64_t width) {
    return {.struct_size = sizeof(firtune_operand),
            .name = name,
            .rank = 4,
            .sizes = {1, 1, 1, width},
            .strides = {0, 0, 0, 1}};
  }

  // The error; empty where there is none.
  std::string create(const char* op = "interpolate") {
    firtune_problem* made = nullptr;
    const firtune_status status =
        firtune_problem_create(op, fields.data(), fields.size(), operands.data(), operands.size(), &made);
    problem.reset(made);
    EXPECT_EQ(status, made == nullptr ? FIRTUNE_BAD_INPUT : FIRTUNE_OK);
    return status == FIRTUNE_OK ? "" : firtune_last_error();
  }

  const std::array<std::int64_t, 2> size{1, 3};
  const std::int64_t yes = 1;
  std::vector<firtune_field> fields{
      {.struct_size = sizeof(firtune_field), .name = "mode", .text = "Bilinear"},
      {.struct_size = sizeof(firtune_field), .name = "size", .integers = size.data(), .count = 2},
      {.struct_size = sizeof(firtune_field), .name = "align_corners", .integers = &yes, .count = 1}};
  std::vector<firtune_operand> operands{image("input", 2)};
  std::unique_ptr<firtune_problem, decltype(&firtune_problem_destroy)> problem{nullptr,
                                                                               firtune_problem_destroy};
};

TEST_F(ProblemApi, DescribesAnOutputThatIsLeftOutAndRuns) {
  ASSERT_EQ(create(), "");
  firtune_operand output{.struct_size = sizeof output};
  ASSERT_EQ(firtune_problem_operand(problem.get(), 1, &output), FIRTUNE_OK);
  EXPECT_THAT(output.sizes, testing::ElementsAre(1, 1, 1, 3, 0));
  EXPECT_EQ(output.written, 1);
  EXPECT_EQ(firtune_problem_operand(problem.get(), 2, &output), FIRTUNE_BAD_INPUT);

  firtune_selector* selector = nullptr;
  firtune_plan* plan = nullptr;
  ASSERT_EQ(firtune_selector_create(nullptr, &selector), FIRTUNE_OK);
  ASSERT_EQ(firtune_plan_problem(selector, problem.get(), FIRTUNE_CPU, nullptr, &plan), FIRTUNE_OK);
  const std::array<float, 2> x{2, 4};
  alignas(16) std::array<float, 3> y{};
  EXPECT_EQ(firtune_plan_run_operands(plan, std::array<const void*, 2>{x.data(), y.data()}.data(), 2, nullptr,
                                      nullptr),
            FIRTUNE_OK);
  EXPECT_THAT(y, testing::ElementsAre(2, 3, 4));
  EXPECT_EQ(firtune_plan_run_operands(plan, std::array<const void*, 2>{x.data(), nullptr}.data(), 2, nullptr,
                                      nullptr),
            FIRTUNE_BAD_INPUT);
  EXPECT_THAT(firtune_last_error(), HasSubstr("output is null"));
  firtune_plan_release(plan);
  firtune_selector_destroy(selector);
}

TEST_F(ProblemApi, NamesWhatIsWrong) {
  EXPECT_THAT(create("interpolat"), HasSubstr("interpolate"));
  EXPECT_THAT(create("interpolate_backward"), HasSubstr("the operand output is missing"));
  operands.push_back(image("output", 4));
  EXPECT_THAT(create(), HasSubstr("output.sizes is [1, 1, 1, 4]; expected [1, 1, 1, 3]"));
  operands.back() = image("input", 2);
  EXPECT_THAT(create(), HasSubstr("input is given twice"));
  operands = {image("input", 2)};
  operands[0].rank = 6;
  EXPECT_THAT(create(), HasSubstr("input.rank is 6"));
  operands[0].rank = 4;
  operands[0].dtype = FIRTUNE_UINT8;
  EXPECT_THAT(create(), HasSubstr("dtype is uint8"));
  operands[0].dtype = FIRTUNE_FLOAT32;
  fields[1].name = "sizes";
  EXPECT_THAT(create(), HasSubstr("\"size\""));
  fields[1] = {.struct_size = sizeof(firtune_field), .name = "size"};
  EXPECT_THAT(create(), HasSubstr("size is without a value"));
}

// Filters that repeat each sample and keep every second leave Snake itself.
TEST(GeneralProblem, RunsFilteredSnakeAndItsBackward) {
  using testing::FloatNear;
  const firtune::FilteredSnake op{.up_taps = 4, .down_taps = 2};
  const auto signal = firtune::Operand::dense(firtune::DType::float32, {1, 1, 2});
  const firtune::Selector selector;
  const std::array<float, 4> f{0, 0.5, 0.5, 0};
  const std::array<float, 2> g{1, 0};
  const float a = std::numbers::pi_v<float> / 4;
  const float b = 0.5;
  alignas(16) const std::array<float, 2> x{1, 2};
  alignas(16) std::array<float, 2> y{};
  const auto forward = firtune::GeneralProblem::filtered_snake(op, signal);
  EXPECT_EQ(forward.operand(5).sizes, signal.sizes);
  selector.plan(forward, firtune::Device::cpu())
      .run_operands({x.data(), f.data(), g.data(), &a, &b, y.data()});
  EXPECT_THAT(y, testing::ElementsAre(FloatNear(2, 1e-5), FloatNear(4, 1e-5)));

  const firtune::Plan backward = selector.plan(
      firtune::GeneralProblem::filtered_snake_backward(op, signal, signal), firtune::Device::cpu());
  std::vector<std::byte> workspace(backward.workspace_bytes());
  alignas(16) const std::array<float, 2> dy{1, 1};
  float da = 0;
  float db = 0;
  backward.run_operands({x.data(), f.data(), g.data(), &a, &b, dy.data(), y.data(), &da, &db},
                        workspace.data());
  EXPECT_THAT(y, testing::ElementsAre(FloatNear(1 + 2 * a, 1e-5), FloatNear(1, 1e-5)));
  EXPECT_NEAR(da, 2, 1e-5);
  EXPECT_NEAR(db, -6, 1e-5);

  EXPECT_THAT([&] { firtune::GeneralProblem::filtered_snake({.ratio = 8}, signal); },
              testing::ThrowsMessage<firtune::Error>(HasSubstr("up_taps is 12; expected 16 to 128 taps")));
}

}  // namespace
