#include "tuner/thin.hpp"

#include <gmock/gmock.h>

#include <cmath>

#include "tests/support/system.hpp"
#include "tests/tuner/toys.hpp"
#include "tuner/tune.hpp"

namespace ft {
namespace {

using testing::ElementsAre;

TEST(Cover, TakesOneThatIsNearlyBestEverywhereOverEachOwnBest) {
  EXPECT_THAT(cover({{100, 102.9, 150}, {150, 102.9, 100}}), ElementsAre(1));
  EXPECT_THAT(cover({{100, 103.1, 150}, {150, 103.1, 100}}), ElementsAre(0, 2));
}

TEST(Cover, PassesOverWhatWasNotMeasured) {
  EXPECT_THAT(cover({{{}, 5}, {{}, {}}, {7, 9}}), testing::UnorderedElementsAre(0, 1));
  EXPECT_THAT(cover({}), ElementsAre());
}

// The best x is a problem's height; each doubling away from it loses 2%, and y loses 10% a doubling from 4.
class Slopes final : public Evaluator {
 public:
  Outcome evaluate(const Trial& trial) override {
    if (trial.stage == Stage::floor) return {.time_us = 1};
    if (trial.stage == Stage::probe) probed.emplace_back(trial.problem.input.height(), trial.config);
    const auto& [family, v] = trial.config;
    const double off = 0.02 * std::abs(std::log2(1.0 * v.at("x") / trial.problem.input.height())) +
                       0.1 * std::abs(std::log2(v.at("y") / 4.0));
    return {.time_us = (family == "toy" ? 10 : family == "atomic" ? 5 : 50) * (1 + off), .error = 0.5};
  }

  std::vector<std::pair<std::int64_t, Config>> probed;
};

TEST(Thin, WritesFewConfigurationsEachProbedOnItsOwnWorkload) {
  const ScratchDir folder;
  std::vector<Workload> workloads;
  for (const int height : {8, 16, 32, 512}) workloads.push_back({std::to_string(height), blur(height, 2048)});
  Slopes model;
  const auto ignore = [](auto&&...) {};
  const std::vector<TableEntry> entries =
      tune(workloads, toy_catalog(), {kCard}, model,
           {.table = folder / "t.json", .search = {.strategy = Strategy::exhaustive}, .thin = true},
           {ignore, ignore, ignore});

  std::vector<std::pair<std::int64_t, Config>> written;
  for (const TableEntry& entry : entries) {
    written.emplace_back(entry.problem.input.height(), entry.config);
    EXPECT_GT(entry.default_us.value_or(0), entry.time_us);
  }
  EXPECT_THAT(written, ElementsAre(std::pair{8, toy(16, 4)}, std::pair{16, toy(16, 4)},
                                   std::pair{32, toy(16, 4)}, std::pair{512, toy(512, 4)}));
  EXPECT_EQ(model.probed, written);
}

}  // namespace
}  // namespace ft
