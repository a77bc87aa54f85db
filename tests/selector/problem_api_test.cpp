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

// A filter that repeats each sample, and no down filter, leave the activation of the input.
TEST(GeneralProblem, RunsFilteredLreluAndItsBackward) {
  using testing::ElementsAre;
  firtune::FilteredLrelu op{.up_filter_shape = 2,
                            .up = 2,
                            .down = 2,
                            .padding = {1, 0, 1, 0},
                            .gain = 2,
                            .slope = 0.25,
                            .clamp = 5,
                            .state = true};
  const auto image = firtune::Operand::dense(firtune::DType::float32, {1, 1, 1, 4});
  const firtune::Selector selector;
  const std::array<float, 2> f{0.5, 0.5};
  const float bias = 1;
  alignas(16) const std::array<float, 4> x{-3, -1, 1, 2};
  alignas(16) std::array<float, 4> y{};
  alignas(16) std::array<std::uint8_t, 8> state{};
  const auto forward = firtune::GeneralProblem::filtered_lrelu(op, image);
  EXPECT_THAT(forward.operand(5).sizes, ElementsAre(1, 1, 1, 8));
  selector.plan(forward, firtune::Device::cpu())
      .run_operands({x.data(), f.data(), nullptr, &bias, y.data(), state.data()});
  EXPECT_THAT(y, ElementsAre(-1, 0, 4, 5));
  EXPECT_THAT((std::array{state[0] & 3, state[2] & 3, state[4] & 3, state[6] & 3}), ElementsAre(0, 0, 1, 3));

  const firtune::Plan backward = selector.plan(
      firtune::GeneralProblem::filtered_lrelu_backward(op, image, image), firtune::Device::cpu());
  std::vector<std::byte> workspace(backward.workspace_bytes());
  float db = 0;
  backward.run_operands({x.data(), f.data(), nullptr, state.data(), y.data(), &db}, workspace.data());
  EXPECT_THAT(y, ElementsAre(-1.5, -0.5, 2, 0));
  EXPECT_EQ(db, 0);

  op.has_bias = false;
  EXPECT_TRUE(firtune::GeneralProblem::filtered_lrelu(op, image).operand(3).sizes.empty());
  op.slope = -1;
  EXPECT_THAT([&] { firtune::GeneralProblem::filtered_lrelu(op, image); },
              testing::ThrowsMessage<firtune::Error>(HasSubstr("slope is -1; expected 0 or more")));
}

TEST(GeneralProblem, RunsAVolumesResizeAndItsBackward) {
  const firtune::Resize op{.mode = "trilinear", .size = {3, 1, 1}, .align_corners = true};
  const auto volume =
      firtune::Operand::dense(firtune::DType::float32, {1, 2, 2, 1, 1}, firtune::Layout::nhwc);
  const auto forward = firtune::GeneralProblem::interpolate(op, volume);
  const firtune::Selector selector;
  alignas(16) std::array<float, 4> x{0, 10, 4, 20};
  alignas(16) std::array<float, 6> y{};
  selector.plan(forward, firtune::Device::cpu()).run_operands({x.data(), y.data()});
  EXPECT_THAT(y, testing::ElementsAre(0, 10, 2, 15, 4, 20));
  selector
      .plan(firtune::GeneralProblem::interpolate_backward(op, volume, forward.operand(1)),
            firtune::Device::cpu())
      .run_operands({y.data(), x.data()});
  EXPECT_THAT(x, testing::ElementsAre(1, 17.5, 5, 27.5));
}

TEST(GeneralProblem, RunsResizeImage) {
  const auto image = firtune::Operand::dense(firtune::DType::uint8, {1, 1, 2, 2});
  const firtune::Plan plan = firtune::Selector{}.plan(
      firtune::GeneralProblem::resize_image({.size = {1, 4}, .mode = "bilinear"}, image),
      firtune::Device::cpu());
  std::vector<std::byte> workspace(plan.workspace_bytes());
  alignas(16) const std::array<unsigned char, 4> x{0, 255, 0, 101};
  alignas(16) std::array<unsigned char, 4> y{};
  plan.run_operands({x.data(), y.data()}, workspace.data());
  EXPECT_THAT(y, testing::ElementsAre(0, 45, 134, 178));  // the halves round up
}

TEST(GeneralProblem, RunsBiasActAndItsBackward) {
  using testing::ElementsAre;
  firtune::BiasAct op{.dim = -1, .act = "lrelu", .alpha = 0.5, .gain = -2, .clamp = 7};
  const auto matrix = firtune::Operand::dense(firtune::DType::float32, {2, 2});
  const firtune::Selector selector;
  const std::array<float, 2> bias{1, 2};
  alignas(16) const std::array<float, 4> x{-3, -1, 1, 2};
  alignas(16) std::array<float, 4> y{};
  selector.plan(firtune::GeneralProblem::bias_act(op, matrix), firtune::Device::cpu())
      .run_operands({x.data(), bias.data(), y.data()});
  EXPECT_THAT(y, ElementsAre(2, -2, -4, -7));
  for (const bool saved_output : {false, true}) {
    op.saved_output = saved_output;
    const firtune::Plan plan =
        selector.plan(firtune::GeneralProblem::bias_act_backward(op, matrix, matrix), firtune::Device::cpu());
    std::vector<std::byte> workspace(plan.workspace_bytes());
    alignas(16) std::array<float, 4> dx{};
    std::array<float, 2> db{};
    plan.run_operands({x.data(), saved_output ? nullptr : bias.data(), saved_output ? y.data() : x.data(),
                       dx.data(), db.data()},
                      workspace.data());
    EXPECT_THAT(dx, ElementsAre(3, 2, -2, 0));
    EXPECT_THAT(db, ElementsAre(1, 2));
  }
}

}  // namespace
