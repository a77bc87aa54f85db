// Fails a test that skips for want of a GPU, but that a run of the GPU's tests would not pick.

#include <gmock/gmock.h>

namespace ft {
namespace {

class GpuNameCheck : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    const testing::TestResult& result = *test.result();
    if (!result.Skipped()) return;
    const std::string reason = result.GetTestPartResult(result.total_part_count() - 1).message();
    if (reason.find("needs a GPU") == std::string::npos) return;
    EXPECT_THAT(std::string{test.test_suite_name()} + "." + test.name(),
                testing::ContainsRegex(FIRTUNE_GPU_TESTS))
        << "Rename the test, so that tests/labels.json gives it the label gpu.";
  }
};

const bool kInstalled = (testing::UnitTest::GetInstance()->listeners().Append(new GpuNameCheck), true);

}  // namespace
}  // namespace ft
