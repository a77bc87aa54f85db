// Faults planted in the text of filtered_snake's kernels, which the checker must reject.

#include <gmock/gmock.h>

#include "tests/emulation/emulated_device.hpp"
#include "tests/support/families.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {
namespace {

struct SnakeFault {
  const char* name;
  const char* op;
  const char* file;
  const char* from;
  const char* to;
  const char* reason;  // empty where nothing is wrong
};

class PlantedSnake : public testing::TestWithParam<SnakeFault> {};

TEST_P(PlantedSnake, IsJudgedRightly) {
  const SnakeFault& fault = GetParam();
  const std::string path = std::string{"kernels/filtered_snake/"} + fault.file;
  Sources sources = test_catalog().sources();
  std::string text = sources.closure({path}).at(path);
  text.replace(text.find(fault.from), std::string_view{fault.from}.size(), fault.to);
  sources.add(std::array{EmbeddedFile{path, text}});
  EmulatedDevice device{sources};
  const Problem problem = problem_from(std::string{"'shape':[2,9,13],'op':'"} + fault.op + "'");
  const auto plan = device.load(
      test_catalog().lower(test_catalog().default_config(problem, device.info()), problem, device.info()));
  const Outcome outcome = Checker{device, test_references(), problem}.check(*plan);
  EXPECT_EQ(outcome.status, *fault.reason == 0 ? Status::ok : Status::wrong) << outcome.reason;
  EXPECT_THAT(outcome.reason, testing::HasSubstr(fault.reason));
}

constexpr const char* kForward = "filtered_snake";
constexpr const char* kBackward = "filtered_snake_backward";

INSTANTIATE_TEST_SUITE_P(
    Emulation, PlantedSnake,
    testing::ValuesIn(std::vector<SnakeFault>{
        {"NoFaultForward", kForward, "warp.cuh", "", "", ""},
        {"NoFaultBackward", kBackward, "warp.cuh", "", "", ""},
        {"ZerosAroundTheInput", kForward, "warp.cuh", "unpack<false, kUpLowHalo>", "unpack<true, kUpLowHalo>",
         "at [0, 0, 0]"},
        {"ZerosAroundTheActivation", kForward, "warp.cuh", "fill_halos<false>(v", "fill_halos<true>(v",
         "at [0, 0, 0]"},
        {"AlphaAndBetaSwapped", kForward, "warp.cuh", "alpha[channel], beta[channel]",
         "beta[channel], alpha[channel]", "differ"},
        {"TheNeighboursBeta", kForward, "warp.cuh", "beta[channel], p.eps",
         "beta[channel == 8 ? 7 : channel], p.eps", "at [0, 8, "},
        {"OneMinusCosine", kForward, "activation.cuh", "u + s * s * snake.inverse",
         "u + 0 * s + (1 - static_cast<Sum>(cos(2.0 * snake.a * u))) / 2 * snake.inverse", "at [0, 5, "},
        {"OneMinusCosineInAGradient", kBackward, "activation.cuh", "+= weighted * s",
         "+= w * (1 - static_cast<Sum>(cos(2.0 * snake.a * u))) / 2", "of the beta_gradient"},
        {"TheHardwareSineNearZero", kBackward, "activation.cuh", "square < 0.25F", "square < 0",
         "_gradient differ"},
        {"NoOverhang", kBackward, "stage.cuh", "return divide_up(pad_at(last), ratio)", "return 0",
         "of the input_gradient"}}),
    [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace ft
