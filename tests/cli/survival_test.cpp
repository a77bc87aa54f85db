#include <future>
#include <map>
#include <set>
#include <thread>

#include "device/cuda/cuda_device.hpp"
#include "formats/records.hpp"
#include "tests/cli/running.hpp"
#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

class Survival : public Tuning {
 protected:
  Words planted(const std::string& file, const std::string& families) const {
    return joined(tune_command(file, "firtune_planted"), {"--family", families});
  }

  // "STATUS: REASON", by workload and family.
  std::map<std::string, std::string> rejections() const {
    std::map<std::string, std::string> found;
    for (const JournalRecord& record : journal()) {
      if (record.outcome.ok()) continue;
      found[record.workload + " " + record.trial.config.family] =
          fmt::format("{}: {}", name_of(record.outcome.status), record.outcome.reason);
    }
    return found;
  }

  std::uintmax_t journal_bytes() const {
    return fs::exists(journal_path(table)) ? fs::file_size(journal_path(table)) : 0;
  }
};

TEST_F(Survival, ACrashIsTheCandidatesResultAndTheSweepGoesOn) {
  const Finished run = run_program(planted(workloads({small(8), small(9)}), "fault_*"));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(names_in(table), ElementsAre("blur-8", "blur-9"));
  auto found = rejections();
  EXPECT_EQ(found.size(), 10);
  for (const std::string name : {"blur-8", "blur-9"}) {
    EXPECT_THAT(found[name + " fault_access"], Says("crashed", "signal 11"));
    EXPECT_THAT(found[name + " fault_abort"], Says("crashed", "signal 6"));
    EXPECT_THAT(found[name + " fault_exit"], Says("crashed", "status 7"));
    EXPECT_THAT(found[name + " fault_killed"], Says("no_memory", "killed"));
    EXPECT_THAT(found[name + " fault_memory"], Says("no_memory", "GiB"));
  }
}

TEST_F(Survival, AHangIsTriedOnceMoreAndThenBelievedUntilTheTimeoutChanges) {
  const Words command = planted(workloads({small(8)}), "hang");
  const Finished run = run_program(joined(command, {"--timeout", "4"}));
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, Says("hanging"));
  EXPECT_THAT(rejections()["blur-8 hang"], Says("hung", "within 4 s"));
  EXPECT_THAT(names_in(table), ElementsAre("blur-8"));
  EXPECT_THAT(run_program(joined(command, {"--timeout", "4"})).out, Says("hanging"));
  EXPECT_THAT(run_program(joined(command, {"--timeout", "4"})).out, Not(Says("hanging")));
  EXPECT_THAT(run_program(joined(command, {"--timeout", "1"})).out, Says("hanging"));
}

TEST_F(Survival, TheBudgetEndsATrialInFlight) {
  const Finished run = run_program(joined(planted(workloads({small(8)}), "hang"), {"--budget", "1"}));
  EXPECT_THAT(run.status, testing::AnyOf(0, 3)) << run.err;  // 0 where the sweep was cut before the hang
  EXPECT_THAT(run.out, Says("budget"));
  EXPECT_THAT(rejections(), testing::IsEmpty());
}

TEST_F(Survival, NoWorkerOutlivesTheTuner) {
  for (const int signal : {SIGKILL, SIGTERM, SIGINT}) {
    Running tuner{planted(workloads({small(8)}), "hang")};
    while (tuner.text.find("hanging") == std::string::npos) ASSERT_TRUE(tuner.listen(1000)) << tuner.text;
    tuner.signal(signal);
    EXPECT_TRUE(tuner.all_end());
    EXPECT_THAT(rejections(), testing::IsEmpty());
  }
}

TEST_F(Survival, KilledAtFiftyMomentsItEndsWithTheWholeTableAndRepeatsNothing) {
  const Words command = tune_command(workloads({small(8), small(9)}));
  const std::string old_text = to_text(Table{{{kCard, {sample_entry(30)}}}});
  ASSERT_EQ(run_program(command).status, 0);
  const auto whole = static_cast<std::int64_t>(journal_bytes());

  Dice dice{50};
  int cut_short = 0;
  for (int moment = 0; moment < 50; ++moment) {
    SCOPED_TRACE(moment);
    fs::remove(journal_path(table));
    dir.write("table.json", old_text);
    {
      // By the journal's growth, so that load moves no moment: from before its first line to after its last.
      const std::int64_t bytes = dice.between(-whole / 10, whole);
      Running tuner{command};
      while (static_cast<std::int64_t>(journal_bytes()) < bytes && tuner.listen(1)) continue;
      std::this_thread::sleep_for(std::chrono::microseconds{dice.between(0, 3000)});
      const int signal = dice.pick<int>({SIGKILL, SIGTERM, SIGINT});
      signal == SIGKILL ? tuner.signal(signal) : tuner.signal_group(signal);
      ASSERT_TRUE(tuner.all_end());
    }
    const bool untouched = read_file(table) == old_text;
    cut_short += untouched ? 1 : 0;
    EXPECT_TRUE(untouched || names_in(table).size() == 3);

    const Finished resumed = run_program(command);
    ASSERT_EQ(resumed.status, 0) << resumed.err;
    EXPECT_THAT(names_in(table), UnorderedElementsAre("blur-8", "blur-9", "blur-30"));
    std::set<std::string> trials;
    for (const JournalRecord& record : journal()) {
      if (record.outcome.conditions.disturbed()) continue;
      const std::string trial = fmt::format("{} {} {} {}", record.workload, name_of(record.trial.stage),
                                            record.trial.round, to_string(record.trial.config));
      EXPECT_TRUE(trials.insert(trial).second) << trial << " was measured twice";
      EXPECT_TRUE(record.outcome.ok()) << trial << ": " << record.outcome.reason;
    }
  }
  EXPECT_GT(cut_short, 0);
}

TEST_F(Survival, TunersThatShareATableLoseNothing) {
  std::vector<std::future<Finished>> tuners;
  for (const int size : {8, 9, 10}) {
    const std::string file = workloads({small(size)}, fmt::format("{}.json", size));
    tuners.push_back(std::async(std::launch::async, [this, file] { return tune(file); }));
  }
  for (auto& tuner : tuners) EXPECT_EQ(tuner.get().status, 0);
  EXPECT_THAT(names_in(table), UnorderedElementsAre("blur-8", "blur-9", "blur-10"));
}

TEST_F(Survival, AnIllegalAccessAndAFailedCompileOnTheGpu) {
  if (cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU";
  const Finished run = run_program({built_program("firtune_planted"), "tune", workloads({small(64)}), "-o",
                                    table, "--device", "cuda", "--family", "fault_*"});
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(rejections()["blur-64 fault_access"], Says("crashed", "ILLEGAL_ADDRESS"));
  EXPECT_THAT(rejections()["blur-64 fault_compile"], Says("failed", "missing.cuh"));
  EXPECT_THAT(names_in(table), ElementsAre("blur-64"));
}

}  // namespace
}  // namespace ft
