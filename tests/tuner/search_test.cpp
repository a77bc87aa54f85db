// The searches against exhaustive sweeps that were recorded on a GPU (see thin_journal.py), and the timing
// under them.

#include "tuner/search.hpp"

#include <nlohmann/json.hpp>

#include <map>

#include "core/files.hpp"
#include "core/statistics.hpp"
#include "device/cpu/cpu_device.hpp"
#include "formats/records.hpp"
#include "tests/formats/samples.hpp"
#include "tests/support/families.hpp"
#include "tuner/local_evaluator.hpp"
#include "tuner/winners.hpp"

namespace ft {
namespace {

struct Recorded final : Evaluator {
  explicit Recorded(const Json& sweep) : problem{read_problem(Fields{sweep.at("problem")})} {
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
  Winners winners;
  std::vector<double> ratios;
  for (Recorded& sweep : sweeps) {
    const SearchResult result = search(sweep.problem, sweep.candidates,
                                       Order{sweep.candidates, options, winners.near(sweep.problem)}, sweep);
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

  for (const std::size_t limit : {std::size_t{20}, SearchOptions{}.limit}) {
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
    return LocalEvaluator{test_catalog(), device}.evaluate(
        {problem, test_catalog().default_config(problem, device.info())});
  };
  const Outcome recovered = sweep_on(ThrottledDevice{3});
  EXPECT_FALSE(recovered.conditions.throttled);
  EXPECT_DOUBLE_EQ(recovered.time_us.value(), 1);
  EXPECT_TRUE(sweep_on(ThrottledDevice{1000}).conditions.throttled);
}

}  // namespace
}  // namespace ft
