#include "tuner/measure/checker.hpp"

#include <gmock/gmock.h>

#include "core/files.hpp"
#include "kernels/upfirdn2d/gather.hpp"
#include "tests/support/gpu.hpp"
#include "tests/tuner/planted.cuh"

namespace ft {
namespace {

using testing::HasSubstr;

constexpr const char* kPlantedKernel = R"(
#include "kernels/common/gpu.cuh"
#include "tests/tuner/planted.cuh"
extern "C" __global__ void planted(const float* input, const float* filter, float* output, ft::PlantedParams p) {
  ft::planted_plane(p, input, filter, output, blockIdx.x);
})";

void planted_task(const KernelArguments& a, std::int64_t plane) {
  planted_plane(a.params<PlantedParams>(), a.pointer<const float>(0), a.pointer<const void>(1),
                a.pointer<float>(2), plane);
}

class PlantedPlan final : public Plan {
 public:
  PlantedPlan(Device& device, const Problem& problem, Fault fault)
      : Plan{{}}, device_{device}, problem_{problem}, fault_{fault} {}

  void run(const RunArguments& arguments) const override {
    Launch launch{.call = CpuCall{planted_task, problem_.input().planes()},
                  .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                  .parameters = bytes_of(PlantedParams{whole_pass(problem_).params, fault_, runs_++})};
    if (device_.info().identity.kind == DeviceKind::cuda)
      launch.call = GpuCall{{"planted", "kernel.cuh", {}}, {problem_.input().planes()}};
    device_.load({.launches = {launch}})->run(arguments);
  }

 private:
  Device& device_;
  Problem problem_;
  Fault fault_;
  mutable int runs_ = 0;
};

class Planted : public OnEachDevice {
 protected:
  Device& planted_device() {
    if (!on_gpu()) return device();
    static const auto gpu = [] {
      Sources sources = test_catalog().sources();
      const std::string text = read_file("tests/tuner/planted.cuh");
      sources.add(std::array{EmbeddedFile{"tests/tuner/planted.cuh", text},
                             EmbeddedFile{"kernel.cuh", kPlantedKernel}});
      return open_test_gpu(sources);
    }();
    return *gpu;
  }

  void expect_rejected(Fault fault, Status status, const std::string& reason, bool holes = false) {
    const Problem problem =
        problem_from("'op':'upfirdn2d','shape':[10,7,6,9],'filter_shape':[4,4],'padding':[2,1,2,1]");
    Checker checker{planted_device(), test_references(), problem, {.holes = holes}};
    const Outcome outcome = checker.check_twice(PlantedPlan{planted_device(), problem, fault});
    EXPECT_EQ(name_of(outcome.status), name_of(status));
    EXPECT_THAT(outcome.reason, HasSubstr(reason));
    // A fault must not be held against the next candidate.
    const Outcome next = checker.check_twice(PlantedPlan{planted_device(), problem, Fault::none});
    EXPECT_TRUE(next.ok()) << next.reason;
    EXPECT_GT(next.error, 0);
  }
};

FT_ON_EACH_DEVICE(Planted);

TEST_P(Planted, LastColumnUnwritten) {
  expect_rejected(Fault::last_column_unwritten, Status::unwritten,
                  "420 of 3780 outputs are wrong or were never written; the first, at [0, 0, 0, 8]");
}

TEST_P(Planted, FilterNotFlipped) {
  expect_rejected(Fault::filter_not_flipped, Status::wrong, "differ by more than the bound");
}

TEST_P(Planted, WriteOnePastTheEnd) {
  expect_rejected(Fault::write_past_the_end, Status::bad_write, "outside the output, at offset 3780");
}

TEST_P(Planted, WriteToTheInput) {
  expect_rejected(Fault::write_to_the_input, Status::bad_write, "to an input");
}

TEST_P(Planted, ReadBeforeTheStart) {
  expect_rejected(Fault::read_before_the_start, Status::bad_read, "from outside the input");
}

TEST_P(Planted, SumsInHalfPrecision) {
  expect_rejected(Fault::half_precision_sums, Status::inexact, "lose precision");
}

TEST_P(Planted, TwoPlanesSwapped) {
  expect_rejected(Fault::planes_swapped, Status::wrong, "the first, at [0, 2, 0, 0]");
}

TEST_P(Planted, OneNan) {
  expect_rejected(Fault::one_nan, Status::not_finite,
                  "1 of 3780 outputs are wrong or not finite; the first, at [0, 1, 1, 2]");
}

TEST_P(Planted, ANanSpreadByAZeroWeight) {
  expect_rejected(Fault::zero_weight_on_a_neighbour, Status::not_finite,
                  "with infinities and NaNs in the input",
                  /*holes=*/true);
}

TEST_P(Planted, AnInfinityLost) {
  expect_rejected(Fault::infinities_clamped, Status::wrong, "and should be inf", /*holes=*/true);
}

TEST_P(Planted, OtherBitsEachTime) {
  expect_rejected(Fault::other_bits_each_time, Status::unstable, "other bits");
}

TEST_P(Planted, AWriteIntoAGapOfAStridedOutput) {
  const std::string fields = "'op':'upfirdn2d','shape':[1,2,6,9],'filter_shape':[4,4],'padding':[2,1,2,1]";
  Checker checker{planted_device(), test_references(),
                  problem_from(fields + ",'output_strides':[0,60,10,1]")};
  const Outcome outcome = checker.check(PlantedPlan{planted_device(), problem_from(fields), Fault::none});
  EXPECT_EQ(outcome.reason, "wrote outside the output, at offset 9 from its first element");
}

}  // namespace
}  // namespace ft
