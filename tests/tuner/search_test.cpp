// The searches against exhaustive sweeps that were recorded on a GPU (see thin_journal.py), the timing under
// them, and thinning.

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>

#include "core/arithmetic.hpp"
#include "core/files.hpp"
#include "device/cpu/cpu_device.hpp"
#include "formats/records.hpp"
#include "operators/builtin.hpp"
#include "tests/formats/samples.hpp"
#include "tests/support/families.hpp"
#include "tests/support/system.hpp"
#include "tests/tuner/toys.hpp"
#include "tuner/local_evaluator.hpp"
#include "tuner/order.hpp"
#include "tuner/search.hpp"
#include "tuner/thin.hpp"
#include "tuner/tune.hpp"

namespace ft {
namespace {

using testing::ElementsAre;

struct Recorded final : Evaluator {
  explicit Recorded(const Json& sweep)
      : problem{read_problem(Fields{sweep.at("problem")}, builtin_operators())} {
    // Each is [family, its values, the time or null], and a family's first is its default.
    for (const Json& row : sweep.at("candidates")) {
      const Json& family = sweep.at("families").at(row[0].get<std::string>());
      Config config{row[0], {}};
      for (std::size_t i = 0; i < row[1].size(); ++i) config.parameters[family.at("tunables")[i]] = row[1][i];
      const bool may_win = family.at("may_win");
      candidates.push_back({config, candidates.empty(), family.at("stock"), may_win});
      if (row[2].is_null()) continue;
      times[to_string(config)] = row[2];
      if (may_win) best = std::min(best, row[2].get<double>());
    }
  }

  Outcome evaluate(const Trial& trial) override {
    if (trial.stage == Stage::floor) return {.time_us = 1};
    const auto time = times.find(to_string(trial.config));
    return time == times.end() ? Outcome{.status = Status::wrong} : Outcome{.time_us = time->second};
  }

  Problem problem;
  std::vector<Candidate> candidates;
  std::map<std::string, double> times;
  double best = HUGE_VAL;
};

struct Score {
  double ratio;  // winner over best, as a geometric mean
  double worst;
};

Score replay(std::vector<Recorded>& sweeps, const SearchOptions& options) {
  PastWinners winners;
  std::vector<double> ratios;
  for (Recorded& sweep : sweeps) {
    Search search{sweep.problem, sweep.candidates, options, sweep};
    search.suggest(winners.near(sweep.problem));
    search.sweep();
    const SearchResult result = search.decide();
    EXPECT_TRUE(result.measured.size() <= options.limit || options.strategy == Strategy::exhaustive);
    const Measured& winner = result.measured.at(result.winner.value());
    winners.add(sweep.problem, winner.candidate.config);
    ratios.push_back(*winner.outcome.time_us / sweep.best);
  }
  return {geometric_mean(ratios), *std::max_element(ratios.begin(), ratios.end())};
}

TEST(Replay, TheDefaultSearchComesWithinThreePercentOfTheBest) {
  const Json recording = parse_json(read_file("tests/data/recorded_sweeps.json"));
  std::vector<Recorded> sweeps;
  std::size_t candidates = 0;
  for (const Json& sweep : recording.at("sweeps")) candidates += sweeps.emplace_back(sweep).candidates.size();
  ASSERT_EQ(sweeps.size(), 12);
  fmt::print("{} candidates on {}. Winner over best, as a geometric mean (and the worst):\n", candidates,
             recording.at("device").get<std::string>());
  EXPECT_LE(replay(sweeps, {Strategy::exhaustive}).worst, 1.005);

  for (const std::size_t limit : {std::size_t{12}, std::size_t{20}, SearchOptions{}.limit}) {
    const Score local = replay(sweeps, {Strategy::local, limit});
    std::vector<double> ratios;
    double worst = 0;
    for (std::uint64_t seed = 0; seed < 20; ++seed) {
      const Score random = replay(sweeps, {Strategy::random, limit, seed});
      ratios.push_back(random.ratio);
      worst = std::max(worst, random.worst);
    }
    fmt::print("at most {}: default {:.4f} ({:.3f}), random over 20 seeds {:.4f} ({:.3f})\n", limit,
               local.ratio, local.worst, geometric_mean(ratios), worst);
    if (limit == 60) {
      EXPECT_LE(local.ratio, 1.03);
      EXPECT_LT(local.ratio, geometric_mean(ratios));
    }
  }
  EXPECT_EQ(SearchOptions{}.limit, 60);
}

// Takes twice as long while it is throttled, which ends after so many looks at its conditions.
class ThrottledDevice final : public CpuDevice {
 public:
  explicit ThrottledDevice(int looks) : CpuDevice{1}, looks_{looks} {}

  Replay record(int /*calls*/, std::function<void(int)> /*call*/) override {
    return [this](int count) { return std::vector<double>(count, looks_ > 0 ? 2e-6 : 1e-6); };
  }
  Conditions conditions() override { return {.throttled = looks_-- > 0}; }

 private:
  int looks_;
};

TEST(LocalEvaluator, TimesAgainWhileThrottledAndSaysIfThatLasts) {
  const auto sweep_on = [](ThrottledDevice device) {
    const Problem problem = blur(8, 8);
    return LocalEvaluator{test_catalog(), test_references(), device}.evaluate(
        {problem, test_catalog().default_config(problem, device.info())});
  };
  const Outcome recovered = sweep_on(ThrottledDevice{3});
  EXPECT_FALSE(recovered.conditions.throttled);
  EXPECT_DOUBLE_EQ(recovered.time_us.value(), 1);
  EXPECT_TRUE(sweep_on(ThrottledDevice{1000}).conditions.throttled);
}

// A GPU that runs nothing, and is at its power limit and a tenth slower after 20 ms of work.
class HotGpu final : public CpuDevice {
 public:
  HotGpu() : CpuDevice{1} {}

  const DeviceInfo& info() const override { return info_; }
  std::unique_ptr<Plan> load(Recipe recipe) override { return std::make_unique<Idle>(recipe); }
  Replay record(int /*calls*/, std::function<void(int)> /*call*/) override {
    return [this](int count) {
      if (!started) started = std::chrono::steady_clock::now();
      hot_ = std::chrono::steady_clock::now() - *started > std::chrono::milliseconds{20};
      return std::vector<double>(count, hot_ ? 110e-6 : 100e-6);
    };
  }
  Conditions conditions() override { return {.throttled = hot_, .power_capped = hot_ && !overheats}; }

  std::optional<std::chrono::steady_clock::time_point> started;
  bool overheats = false;

 private:
  struct Idle : Plan {
    using Plan::Plan;
    void run(const RunArguments& /*arguments*/) const override {}
  };

  bool hot_ = false;
  DeviceInfo info_{{DeviceKind::cuda, "hot", "sm_90", "none"}, 132, 227 << 10};
};

TEST(LocalEvaluator, TimesTheFinalsOfHeavyWorkAtThePowerLimit) {
  HotGpu gpu;
  const Problem problem =
      problem_from("'op':'upfirdn2d','shape':[64,8,128,128],'filter_shape':[9,9],'padding':4");
  LocalEvaluator evaluator{test_catalog(), test_references(), gpu};
  evaluator.prepare(problem, Stage::final);
  gpu.started.reset();
  const Trial trial{problem, test_catalog().default_config(problem, gpu.info()), Stage::final};
  const Outcome outcome = evaluator.evaluate(trial);
  EXPECT_NEAR(outcome.time_us.value(), 110, 1e-9);
  EXPECT_FALSE(outcome.conditions.disturbed());
  gpu.overheats = true;
  EXPECT_TRUE(evaluator.evaluate(trial).conditions.disturbed());
}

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
    if (trial.stage == Stage::probe) probed.emplace_back(trial.problem.input().height(), trial.config);
    const auto& [family, v] = trial.config;
    const double off = 0.02 * std::abs(std::log2(1.0 * v.at("x") / trial.problem.input().height())) +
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
    written.emplace_back(entry.problem.input().height(), entry.config);
    EXPECT_GT(entry.default_us.value_or(0), entry.time_us);
  }
  EXPECT_THAT(written, ElementsAre(std::pair{8, toy(16, 4)}, std::pair{16, toy(16, 4)},
                                   std::pair{32, toy(16, 4)}, std::pair{512, toy(512, 4)}));
  EXPECT_EQ(model.probed, written);
}

}  // namespace
}  // namespace ft
