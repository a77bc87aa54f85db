// The toy in the checker, on the CPU and in the emulation, and through the C API.

#include "tests/toy/toy.hpp"

#include <firtune/firtune.h>
#include <gmock/gmock.h>

#include "formats/problem_json.hpp"
#include "selector/api/calls.hpp"
#include "tests/emulation/emulated_device.hpp"
#include "tests/support/problems.hpp"
#include "tuner/local_evaluator.hpp"

namespace ft {
namespace {

const Registry& toy_registry() {
  static const Registry registry = registry_with_toy();
  return registry;
}

}  // namespace

const Catalog& api_catalog() {
  static const Catalog catalog{toy_registry().operators, toy_registry().families, toy_registry().sources};
  return catalog;
}

namespace {

using testing::ElementsAre;
using testing::HasSubstr;

Workload toy_workload(const std::string& fields) {
  return parse_workloads(json_text("{'workloads':[{'op':'toy'," + fields + "}]}"), "test",
                         toy_registry().operators)
      .front();
}

class ToyChecks : public testing::TestWithParam<DeviceKind> {
 protected:
  Outcome check(const std::string& fields, const std::string& family, bool holes = false) {
    const Workload workload = toy_workload(fields);
    Device& device = GetParam() == DeviceKind::cpu ? cpu_ : emulated_;
    const Config config{family, GetParam() == DeviceKind::cpu ? Parameters{} : Parameters{{"block_x", 32}}};
    const auto plan = device.load(api_catalog().lower(config, workload.problem, device.info()));
    const KnownAnswer* given = workload.answer ? &*workload.answer : nullptr;
    Checker checker{device, toy_registry().references, workload.problem, {.given = given, .holes = holes}};
    return given != nullptr ? checker.check_answer(*plan, false) : checker.check(*plan);
  }

 private:
  CpuDevice cpu_{2};
  EmulatedDevice emulated_{toy_registry().sources};
};

INSTANTIATE_TEST_SUITE_P(On, ToyChecks, testing::Values(DeviceKind::cpu, DeviceKind::cuda),
                         [](const auto& test) {
                           return test.param == DeviceKind::cpu ? "Cpu" : "Emulation";
                         });

TEST_P(ToyChecks, PassTheRightKernel) {
  for (const char* fields : {
           "'shape':[3,5]",
           "'shape':[0,5,3],'has_bias':true",              // only the sum is written
           "'shape':[9,131,3],'has_bias':true,'gain':-2",  // samples and channels repeat
           "'shape':[5,3,3,5,7],'has_bias':true,'bias_dtype':'half','dtype':'half','layout':'nhwc'",
           "'shape':[70,3,5],'has_bias':true,'strides':[0,0,1]",
           "'shape':[70,3,5],'strides':[2,1,1]",
           "'shape':[2,3,5],'mask_strides':[-40,7,1],'mask_alignment':1,'total_strides':[3]",
       }) {
    for (const bool holes : {false, true}) {
      const Outcome outcome = check(fields, "by_channel", holes);
      EXPECT_TRUE(outcome.ok()) << fields << ": " << outcome.reason;
    }
  }
}

TEST_P(ToyChecks, RejectAFaultInEachOutput) {
  struct Fault {
    const char* family;
    Status status;
    const char* reason;
  };
  for (const Fault& fault : std::initializer_list<Fault>{
           {"fault_bias", Status::wrong, "elements of the output differ"},
           {"fault_output", Status::wrong,
            "1 of 5895 elements of the output differ by more than the bound; the first, at [4, 130, 0, 2, "
            "2]"},
           {"fault_mask", Status::wrong, "1 of 5895 elements of the mask differ"},
           {"fault_set_mask", Status::unwritten, "elements of the mask are wrong or were never written"},
           {"fault_clear_mask", Status::unwritten, "elements of the mask are wrong or were never written"},
           {"fault_past_mask", Status::bad_write, "outside the mask, at offset 5895"},
           {"fault_total", Status::wrong, "elements of the total differ"}}) {
    const Outcome outcome = check("'shape':[5,131,1,3,3],'has_bias':true", fault.family);
    EXPECT_EQ(name_of(outcome.status), name_of(fault.status)) << fault.family;
    EXPECT_THAT(outcome.reason, HasSubstr(fault.reason));
  }
}

TEST_P(ToyChecks, HoldEachOutputToAKnownAnswer) {
  const std::string fields =
      "'shape':[2,2],'has_bias':true,'input':[1,-2,3,4],'bias':[1,0],'expected':[4,-4,16,16],";
  EXPECT_TRUE(check(fields + "'mask_expected':[255,0,255,255],'total_expected':[20,12]", "by_channel").ok());
  EXPECT_THAT(check(fields + "'mask_expected':[255,1,255,255],'total_expected':[20,12]", "by_channel").reason,
              HasSubstr("of the mask"));
  EXPECT_THAT(check(fields + "'mask_expected':[255,0,255,255],'total_expected':[20,13]", "by_channel").reason,
              HasSubstr("at [1], is 12 and should be 13"));
}

TEST(ToyApi, RunsFromItsNameFieldsAndOperands) {
  const double gain = 2;
  const firtune_field field{.struct_size = sizeof field, .name = "gain", .reals = &gain, .count = 1};
  const std::array<firtune_operand, 2> operands{
      {{.struct_size = sizeof(firtune_operand), .name = "bias", .rank = 1, .sizes = {1}, .strides = {1}},
       {.struct_size = sizeof(firtune_operand),
        .name = "input",
        .rank = 5,
        .sizes = {3, 1, 1, 1, 1},
        .strides = {1, 1, 1, 1, 1}}}};
  firtune_problem* problem = nullptr;
  ASSERT_EQ(firtune_problem_create("toy", &field, 1, operands.data(), 2, &problem), FIRTUNE_OK)
      << firtune_last_error();
  ASSERT_EQ(firtune_problem_operand_count(problem), 5U);
  firtune_operand described{.struct_size = sizeof described};
  ASSERT_EQ(firtune_problem_operand(problem, Toy::kMask, &described), FIRTUNE_OK);
  EXPECT_STREQ(described.name, "mask");
  EXPECT_EQ(described.dtype, FIRTUNE_UINT8);
  EXPECT_EQ(described.rank, 5);

  firtune_selector* selector = nullptr;
  firtune_plan* plan = nullptr;
  ASSERT_EQ(firtune_selector_create(nullptr, &selector), FIRTUNE_OK);
  ASSERT_EQ(firtune_plan_problem(selector, problem, FIRTUNE_CPU, nullptr, &plan), FIRTUNE_OK)
      << firtune_last_error();
  firtune_problem_destroy(problem);
  const std::array<float, 3> input{1, -2, 0.5};
  const float bias = 1;
  alignas(16) std::array<float, 3> output{};
  alignas(16) std::array<std::uint8_t, 3> mask{};
  alignas(16) float total = 0;
  const std::array<const void*, 5> pointers{input.data(), &bias, output.data(), mask.data(), &total};
  EXPECT_EQ(firtune_plan_run_operands(plan, pointers.data(), 4, nullptr, nullptr), FIRTUNE_BAD_INPUT);
  ASSERT_EQ(firtune_plan_run_operands(plan, pointers.data(), 5, nullptr, nullptr), FIRTUNE_OK)
      << firtune_last_error();
  EXPECT_THAT(output, ElementsAre(9, -9, 4));
  EXPECT_THAT(mask, ElementsAre(255, 0, 255));
  EXPECT_EQ(total, 4);
  firtune_plan_release(plan);
  firtune_selector_destroy(selector);
}

}  // namespace
}  // namespace ft
