#include <future>

#include "formats/workloads.hpp"
#include "selector/recorder.hpp"
#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

class Record : public Tuning {
 protected:
  static Finished program(const std::string& path, const Words& words) {
    return run_program(joined({"env", "FIRTUNE_RECORD=" + path, built_program("firtune_threads")}, words));
  }

  std::vector<Workload> recorded() const { return parse_workloads(read_file(file), file); }

  double calls() const {
    double sum = 0;
    for (const Workload& workload : recorded()) sum += workload.calls;
    return sum;
  }

  const std::string file = dir / "recorded.json";
};

TEST_F(Record, PoolsOnlyProblemsThatDifferALittleInSize) {
  EXPECT_EQ(pool_of(blur(250, 270)), pool_of(blur(300, 221)));
  for (const Problem& other : {blur(350, 270), blur(250, 200), blur(250, 270, ",'gain':2"),
                               blur(250, 270, ",'dtype':'half'"), blur(250, 270, ",'alignment':4")}) {
    EXPECT_NE(pool_of(blur(250, 270)), pool_of(other));
  }
}

TEST_F(Record, PoolsResizesOfNearlyOneSizeAndRatio) {
  const auto resize = [](const std::string& sizes) {
    return pool_of(problem_from("'op':'interpolate','mode':'bicubic'," + sizes));
  };
  EXPECT_EQ(resize("'shape':[1,3,250,270],'size':[120,130]"), resize("'shape':[1,3,260,240],'size':128"));
  EXPECT_NE(resize("'shape':[1,3,250,270],'size':[120,130]"), resize("'shape':[1,3,250,270],'size':64"));
}

TEST_F(Record, SeveralProcessesLeaveTensOfWorkloadsWithEveryRunCounted) {
  std::vector<std::future<Finished>> programs;
  for (int i = 0; i < 4; ++i)
    programs.push_back(std::async(std::launch::async, program, file, Words{"1000"}));
  for (auto& one : programs) EXPECT_EQ(one.get().status, 0);
  EXPECT_EQ(calls(), 4 * 4 * 1000);
  EXPECT_THAT(recorded().size(), testing::AllOf(testing::Ge(10), testing::Le(25)));
  EXPECT_EQ(firtune({"verify", file, "--device", "cpu"}).status, 0);
}

TEST_F(Record, AForkedChildCountsOnlyItsOwnRuns) {
  EXPECT_EQ(program(file, {"100", "fork"}).status, 0);
  EXPECT_EQ(calls(), 2 * 4 * 100);
}

TEST_F(Record, WarnsOnceWhereNoProcessRecordedAnything) {
  EXPECT_THAT(program(file, {"0", "fork"}).err, testing::MatchesRegex("[^\n]*nothing was recorded[^\n]*\n"));
  EXPECT_EQ(program(file, {"2", "fork"}).err, "");
  EXPECT_EQ(program(file, {"2", "only-child"}).err, "");
  EXPECT_THAT(program(file, {"0"}).err, Says("FIRTUNE_RECORD", file));
}

TEST_F(Record, AddsToWhatTheFileHas) {
  workloads({small(8) + ",'calls':5"}, "recorded.json");
  EXPECT_EQ(program(file, {"2"}).status, 0);
  EXPECT_EQ(recorded().at(0).name, "blur-8");
  EXPECT_EQ(calls(), 5 + 4 * 2);
}

TEST_F(Record, RefusesAMissingFolderOrAnotherKindOfFile) {
  EXPECT_THAT(program(dir / "missing/w.json", {"2"}).err, Says("FIRTUNE_RECORD", "Create the folder"));
  dir.write("recorded.json", "my notes");
  EXPECT_THAT(program(file, {"2"}).err, Says("recorded.json", "not JSON"));
  EXPECT_EQ(read_file(file), "my notes");
}

TEST_F(Record, AFailedWriteWarnsOnceAndKeepsTheCounts) {
  std::vector<std::string> warnings;
  const Warn warn = [&](const std::string& text) { warnings.push_back(text); };
  Recorder& recorder = Recorder::of(file);
  recorder.count_for(blur(8, 8), warn) += 3;
  dir.write("recorded.json", "{");
  recorder.write(warn);
  recorder.write(warn);
  EXPECT_THAT(warnings, testing::ElementsAre(Says("FIRTUNE_RECORD", "recorded.json")));
  std::filesystem::remove(file);
  recorder.write(warn);
  EXPECT_EQ(calls(), 3);
}

}  // namespace
}  // namespace ft
