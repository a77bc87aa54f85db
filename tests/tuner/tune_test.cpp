// The tuner against a model of a device, with a clock of its own.

#include <cmath>
#include <map>

#include "formats/journal.hpp"
#include "formats/table.hpp"
#include "operators/builtin.hpp"
#include "tests/support/system.hpp"
#include "tests/tuner/toys.hpp"
#include "tuner/shards.hpp"
#include "tuner/tune.hpp"

namespace ft {
namespace {

// "toy" is best at x = 64 and y = 256; "atomic" is twice as fast and "customary" five times as slow.
class Model final : public Evaluator {
 public:
  Outcome evaluate(const Trial& trial) override {
    if (trials.empty() || trials.back().problem != trial.problem) now += 0.2;  // the reference
    trials.push_back(trial);
    now += trial.stage == Stage::probe ? 0.2 : 0.01;
    if (now > deadline) {
      now = deadline;
      throw OutOfTime{"as a worker is stopped"};
    }
    if (trial.stage == Stage::floor) return {.time_us = 1};
    if (trial.stage == failing_stage && trial.config == failing)
      return {.status = failure, .reason = "planted"};
    const auto& [family, v] = trial.config;
    const double off = std::abs(std::log2(v.at("x") / 64.0)) + std::abs(std::log2(v.at("y") / 256.0));
    const double factor = family == "toy" ? 1 : family == "atomic" ? 0.5 : 5;
    const double per_byte = trial.problem.dtype() == DType::float16 ? 20 : 1;
    Outcome outcome{.time_us = 1e-6 * per_byte * trial.problem.bytes() * factor * (1 + slope * off),
                    .error = 0.5};
    if (trial.stage != Stage::probe) alter(trial, outcome);
    return outcome;
  }

  void require_fits(const Problem& /*problem*/) const override {
    if (!fits) throw OutOfMemory{"too big"};
  }

  [[nodiscard]] std::vector<Config> swept(std::int64_t height = 0) const {
    std::vector<Config> configs;
    for (const Trial& trial : trials) {
      if (trial.stage == Stage::sweep && (height == 0 || trial.problem.input().height() == height))
        configs.push_back(trial.config);
    }
    return configs;
  }

  bool fits = true;
  double slope = 0.06;
  Config failing;
  Stage failing_stage = Stage::sweep;
  Status failure = Status::wrong;
  std::function<void(const Trial&, Outcome&)> alter = [](const Trial&, Outcome&) {};
  double now = 0;
  double deadline = HUGE_VAL;
  std::vector<Trial> trials;
};

class Tuner : public testing::Test {
 protected:
  static Workload workload(int height, double calls = 1, const std::string& more = "") {
    return {std::to_string(height), blur(height, 2048, more), calls};
  }

  std::vector<TableEntry> run(const std::vector<Workload>& workloads, const Catalog& catalog = toy_catalog(),
                              const DeviceIdentity& device = kCard) {
    model.trials.clear();
    model.now = 0;
    late.clear();
    const auto finished = [&](const TunedWorkload& done) {
      if (done.out_of_time) late.push_back(done.workload.name);
    };
    return tune(workloads, catalog, {device}, model, options, {[](auto&&...) {}, finished, [](auto&&...) {}});
  }

  void forget(bool table_too) const {
    std::filesystem::remove(journal_path(options.table));
    if (table_too) std::filesystem::remove(options.table);
  }

  const ScratchDir dir;
  Model model;
  TuneOptions options{.table = dir / "t.json", .clock = [this] { return model.now; }};
  std::vector<std::string> late;
};

TEST_F(Tuner, TheDefaultSearchMeasuresEachFamilysDefaultAndClimbs) {
  EXPECT_EQ(run({workload(1000)}).at(0).config, toy(64, 256));
  EXPECT_LE(model.swept().size(), 60);
  EXPECT_THAT(model.swept(), testing::IsSupersetOf({toy(1), toy(1, 1, "customary"), toy(1, 1, "atomic")}));
}

TEST_F(Tuner, TheDefaultSearchStartsFromASimilarWorkloadsWinner) {
  run({workload(1000), workload(1100)});
  EXPECT_EQ(model.swept(1100).at(9), toy(64, 256));
  run({workload(1200)});
  EXPECT_EQ(model.swept().at(9), toy(64, 256)) << "from the table";
}

TEST_F(Tuner, ExhaustiveMeasuresAllAndRandomFollowsItsSeed) {
  options.search.strategy = Strategy::exhaustive;
  run({workload(1000)});
  EXPECT_EQ(model.swept().size(), 3 * 144);
  const auto drawn = [&](std::uint64_t seed) {
    forget(true);
    options.search = {.strategy = Strategy::random, .seed = seed};
    run({workload(1000)});
    return model.swept();
  };
  EXPECT_EQ(drawn(1).size(), 60);
  EXPECT_EQ(drawn(1), drawn(1));
  EXPECT_NE(drawn(1), drawn(2));
}

TEST_F(Tuner, ANondeterministicFamilyWinsOnlyWhereAllowed) {
  EXPECT_EQ(run({workload(1000)}).at(0).config.family, "toy");
  options.allow_nondeterministic = true;
  EXPECT_EQ(run({workload(1000)}).at(0).config.family, "atomic");
}

TEST_F(Tuner, TheDefaultStaysUnlessBeatenByMoreThanTheNoise) {
  model.slope = 0.0001;
  EXPECT_EQ(run({workload(1000)}).at(0).config, toy(1));
}

TEST_F(Tuner, ACandidateThatFailsAtAnyStageCannotWin) {
  model.failing = toy(64, 256);
  for (const Stage stage : {Stage::sweep, Stage::final, Stage::probe}) {
    forget(true);
    model.failing_stage = stage;
    const TableEntry entry = run({workload(1000)}).at(0);
    EXPECT_NE(entry.config, model.failing);
    EXPECT_LT(entry.time_us, entry.default_us);
  }
}

TEST_F(Tuner, TheJournalAnswersOnlyForTheSameSourceDeviceAndToolchain) {
  const std::vector<Workload> workloads{workload(1000), workload(1100)};
  const std::vector<TableEntry> first = run(workloads);
  const std::size_t swept = model.swept().size();
  EXPECT_EQ(to_text(Table{{{kCard, run(workloads)}}}), to_text(Table{{{kCard, first}}}));
  EXPECT_EQ(model.trials.size(), 0);

  DeviceIdentity upgraded = kCard;
  upgraded.toolchain = "nvrtc 13.1";
  run(workloads, toy_catalog("int changed;"));
  EXPECT_EQ(model.swept().size(), swept);
  for (const DeviceIdentity& device : {kOtherCard, upgraded}) {
    run(workloads, toy_catalog(), device);
    EXPECT_EQ(model.swept().size(), swept);
  }
}

TEST_F(Tuner, AHurriedRunKeepsABetterWinnerThatTheTableHas) {
  run({workload(1000)});
  forget(false);
  options.budget_seconds = 0.03;
  EXPECT_EQ(run({workload(1000)}).at(0).config, toy(64, 256));
}

// A table that holds toy(64, 256), with a comment, and no journal.
class Retune : public Tuner {
 protected:
  void SetUp() override {
    run({workload(1000)});
    text = "// reviewed\n" + read_file(options.table);
    dir.write("t.json", text);
  }

  // The table's entry afterwards.
  TableEntry again(const Catalog& catalog = toy_catalog()) {
    forget(false);
    run({{"renamed", blur(1000, 2048)}}, catalog);
    return read_table_if_any(options.table, builtin_operators()).devices.at(0).entries.at(0);
  }

  // Makes toy(32, 256) take this share of the entry's time, in the trials that `when` picks.
  void give_rival(
      double share, const std::function<bool(const Trial&)>& when = [](const Trial&) { return true; }) {
    model.alter = [=, this](const Trial& trial, Outcome& outcome) {
      if (trial.config == toy(32, 256) && when(trial)) *outcome.time_us *= share / (1 + model.slope);
    };
  }

  std::string text;
};

TEST_F(Retune, ANarrowSweepLeavesABetterEntryLineForLine) {
  model.alter = [](const Trial&, Outcome& outcome) { *outcome.time_us *= 1.5; };
  for (const SweepFilter& filter : {SweepFilter{"customary"}, SweepFilter{"*", {{"x", {2}}}}}) {
    options.filter = filter;
    again();
    EXPECT_EQ(read_file(options.table), text);
  }
}

TEST_F(Retune, OnlyARivalThatIsClearlyFasterReplacesTheEntry) {
  give_rival(0.98);
  again();
  EXPECT_EQ(read_file(options.table), text);
  give_rival(0.95);
  EXPECT_EQ(again().config, toy(32, 256));
  EXPECT_THAT(read_file(options.table), testing::StartsWith("// reviewed\n"));
}

TEST_F(Retune, ARivalThatWasLuckyOnceDoesNot) {
  int finals = 0;
  give_rival(0.8, [&](const Trial& trial) { return trial.stage == Stage::sweep || ++finals <= 5; });
  again();
  EXPECT_EQ(read_file(options.table), text);
}

TEST_F(Retune, AnEntryWithOneSlowTimeStillReachesTheFinals) {
  model.alter = [](const Trial& trial, Outcome& outcome) {
    if (trial.stage == Stage::sweep && trial.config == toy(64, 256)) *outcome.time_us *= 3;
  };
  again();
  EXPECT_EQ(read_file(options.table), text);
}

TEST_F(Retune, OnChangedSourceOnlyTheFingerprintChanges) {
  TableEntry expected = again();
  const Catalog changed = toy_catalog("int changed;");
  expected.fingerprint = changed.fingerprint(expected.config, expected.problem, {kCard});
  EXPECT_EQ(again(changed), expected);
}

TEST_F(Retune, AnEntryThatLacksMemoryStaysAndOneThatIsWrongGoes) {
  model.failing = toy(64, 256);
  model.failure = Status::no_memory;
  EXPECT_EQ(again().config, toy(64, 256));
  model.alter = [](const Trial&, Outcome& outcome) { outcome.status = Status::wrong; };
  model.failure = Status::hung;
  EXPECT_EQ(again().config, toy(64, 256)) << "as under too short a timeout";
  model.failure = Status::wrong;
  EXPECT_EQ(failed_config(again()), toy(64, 256));
  model.alter = [](const Trial&, Outcome&) {};
  EXPECT_THAT(again().config, testing::AnyOf(toy(32, 256), toy(128, 256), toy(64, 128), toy(64, 512)));
}

TEST_F(Retune, ABetterEntryThatAnotherTunerWroteMeanwhileStays) {
  TableEntry theirs = again();
  theirs.config = toy(2);
  theirs.time_us /= 2;
  model.alter = [&](const Trial&, Outcome&) {
    update_table(options.table, builtin_operators(), [&](Table& table) { table.merge({kCard, {theirs}}); });
  };
  EXPECT_EQ(again().config, toy(2));
}

TEST_F(Tuner, ADisturbedTimeMakesNoWinnerAndIsNotReused) {
  for (const Conditions conditions :
       {Conditions{.throttled = true}, {.other_processes = 1}, {.busy = true}}) {
    for (const bool thin : {false, true}) {
      forget(true);
      options.thin = thin;
      model.alter = [&](const Trial& trial, Outcome& outcome) {
        if (trial.config.family == "customary") *outcome.time_us /= 100;
        outcome.conditions = conditions;
      };
      EXPECT_EQ(run({workload(1000)}).at(0).config, toy(1));
      model.alter = [](const Trial&, Outcome&) {};
      EXPECT_EQ(run({workload(1000)}).at(0).config, toy(64, 256));
    }
  }
}

TEST_F(Tuner, ADisturbedTimeIsMeasuredAgain) {
  std::map<Stage, int> seen;
  model.alter = [&](const Trial& trial, Outcome& outcome) {
    if (trial.config != toy(64, 256) || ++seen[trial.stage] > (trial.stage == Stage::sweep ? 1 : 4)) return;
    *outcome.time_us *= 10;
    outcome.conditions.busy = true;
  };
  const TableEntry entry = run({workload(1000)}).at(0);
  EXPECT_EQ(entry.config, toy(64, 256));
  EXPECT_NEAR(entry.time_us, 1e-6 * entry.problem.bytes(), 1e-3);
}

TEST_F(Tuner, AResumedRunRetriesAFailureThatMayHavePassed) {
  for (const Status status :
       {Status::failed, Status::crashed, Status::no_memory, Status::hung, Status::wrong}) {
    forget(true);
    model.failing = toy(64, 256);
    model.failure = status;
    run({workload(1000)});
    model.failing = {};
    EXPECT_EQ(run({workload(1000)}).at(0).config == toy(64, 256), status != Status::wrong) << name_of(status);
  }
}

TEST_F(Tuner, ListsNoCandidatesOfAWorkloadThatIsTooBig) {
  Family family = toy_family("toy");
  family.lower = [](const Problem&, const Parameters&, const DeviceInfo&) -> Recipe {
    throw std::logic_error{"a candidate was lowered"};
  };
  model.fits = false;
  for (const bool thin : {false, true}) {
    options.thin = thin;
    EXPECT_THAT(run({workload(1000)}, {builtin_operators(), {family}, toy_catalog().sources()}),
                testing::IsEmpty());
  }
}

TEST_F(Tuner, TheBudgetIsKeptToWithinATenth) {
  options.search.strategy = Strategy::exhaustive;
  std::vector<Workload> workloads;
  for (int i = 0; i < 8; ++i) workloads.push_back(workload(1000 + i, 1 + 30 * i * i));
  for (const double budget : {2.0, 10.0, 25.0}) {
    forget(true);
    options.budget_seconds = budget;
    model.deadline = 1.05 * budget;
    const std::size_t entries = run(workloads).size();
    EXPECT_NEAR(model.now, budget, budget / 10);
    EXPECT_EQ(entries + late.size(), workloads.size());
    EXPECT_EQ(late.empty(), budget > 2);
  }
}

TEST_F(Tuner, ABudgetTooSmallForAllStillBuysWins) {
  options.budget_seconds = 6;
  std::vector<Workload> workloads;
  for (int i = 0; i < 30; ++i) workloads.push_back(workload(1000 + i));
  const std::vector<TableEntry> entries = run(workloads);
  EXPECT_THAT(late, testing::Contains("1000"));
  EXPECT_GE(std::count_if(entries.begin(), entries.end(), [](const auto& e) { return e.config != toy(1); }),
            4);
}

TEST_F(Tuner, TheBudgetGoesWhereCallsTimesTimeIsLargest) {
  options.search.strategy = Strategy::exhaustive;
  options.budget_seconds = 7;
  // The third moves half the bytes of the first, but takes ten times as long.
  run({workload(1000), workload(1001, 10), workload(1002, 1.9, ",'dtype':'half'"), workload(1003, 0.9)});
  for (const int heavy : {1001, 1002}) {
    EXPECT_GT(2 * model.swept(heavy).size(), 3 * model.swept(1003).size()) << heavy;
  }
}

TEST_F(Tuner, UnderABudgetEveryWorkloadGetsItsFirstCandidatesBeforeAnyGetsMore) {
  options.budget_seconds = 70;
  model.deadline = 1.05 * 70;
  std::vector<Workload> workloads;
  for (int i = 0; i < 40; ++i) workloads.push_back(workload(1000 + i, i == 7 ? 1000 : 1));
  const std::vector<TableEntry> entries = run(workloads);
  EXPECT_EQ(entries.size(), workloads.size());
  for (const TableEntry& entry : entries) EXPECT_LT(entry.time_us, entry.default_us) << entry.name;
  EXPECT_EQ(model.trials.front().problem, workloads[7].problem);
  EXPECT_LT(model.swept(1007).size(), 60);
}

TEST_F(Tuner, AUsersFamilyIsSweptHoweverSlowItIs) {
  const Catalog catalog{
      builtin_operators(), {toy_family("toy"), toy_family("user.slow")}, toy_catalog().sources()};
  EXPECT_EQ(run({workload(1000)}, catalog).at(0).config, toy(64, 256));
  EXPECT_THAT(model.swept(), testing::Contains(toy(64, 256, "user.slow")));
}

TEST_F(Tuner, AFamilyThatKeepsHangingIsGivenUp) {
  options.allow_nondeterministic = true;
  model.alter = [](const Trial& trial, Outcome& outcome) {
    if (trial.config.family == "atomic") outcome = {.status = Status::hung};
  };
  options.filter.family_glob = "atomic";
  EXPECT_EQ(run({workload(1000)}).at(0).config, toy(1));
  EXPECT_EQ(std::ranges::count(model.swept(), "atomic", &Config::family), 3);
}

TEST_F(Tuner, AnEntryOfAFamilyThatIsNotLoadedStaysUnlessItsTimeIsBeaten) {
  const TableEntry tuned = run({workload(1000)}).at(0);
  for (const double ratio : {1.0, 2.0}) {
    TableEntry own = tuned;
    own.config = {"user.mine"};
    own.time_us *= ratio;
    dir.write("t.json", to_text(Table{{{kCard, {own}}}}));
    EXPECT_EQ(run({workload(1000)}).at(0).config, ratio == 1 ? own.config : tuned.config);
  }
}

TEST(Shards, AreEvenAndDoNotDependOnOrderOrNames) {
  std::vector<Workload> workloads;
  for (int i = 1; i <= 103; ++i) workloads.push_back({std::to_string(i), blur(10 * i, 100)});
  std::vector<Workload> reversed{workloads.rbegin(), workloads.rend()};
  reversed.push_back({"a twin", blur(10, 100)});
  std::map<std::int64_t, int> owners;
  for (int index = 0; index < 4; ++index) {
    const std::vector<Workload> shard = take_shard(workloads, {index, 4});
    EXPECT_THAT(shard.size(), testing::AnyOf(25, 26));
    double rows = 0;
    for (const Workload& one : shard) {
      EXPECT_TRUE(owners.emplace(one.problem.input().height(), index).second);
      rows += static_cast<double>(one.problem.input().height());
    }
    EXPECT_NEAR(rows, 10 * 103 * 104 / 8.0, 100);
    for (const Workload& one : take_shard(reversed, {index, 4}))
      EXPECT_EQ(owners.at(one.problem.input().height()), index);
  }
  EXPECT_EQ(owners.size(), workloads.size());
}

}  // namespace
}  // namespace ft
