#include <future>

#include "formats/workloads.hpp"
#include "operators/builtin.hpp"
#include "selector/builtin_catalog.hpp"
#include "selector/coverage.hpp"
#include "selector/recorder.hpp"
#include "tests/cli/tuning.hpp"

namespace ft {
namespace {

class Record : public Tuning {
 protected:
  static Finished program(const std::string& path, const Words& words) {
    return run_program(joined({"env", "FIRTUNE_RECORD=" + path, built_program("firtune_threads")}, words));
  }

  std::vector<Workload> recorded() const {
    return parse_workloads(read_file(file), file, builtin_operators());
  }

  double calls() const {
    double sum = 0;
    for (const Workload& workload : recorded()) sum += workload.calls;
    return sum;
  }

  const std::string file = dir / "recorded.json";
};

TEST_F(Record, PoolsOnlyProblemsThatDifferALittleInSize) {
  for (const Problem& like : {blur(300, 224), blur(250, 256, ",'gain':2")})
    EXPECT_EQ(pool_of(blur(250, 256), builtin_catalog()), pool_of(like, builtin_catalog()));
  for (const Problem& other : {blur(350, 256), blur(250, 200), blur(250, 257), blur(250, 258),
                               blur(250, 256, ",'dtype':'half'"), blur(250, 256, ",'alignment':4")}) {
    EXPECT_NE(pool_of(blur(250, 256), builtin_catalog()), pool_of(other, builtin_catalog()));
  }
}

// What augmentation draws. Each S is a side, and each P a padding.
struct Drawn {
  const char* name;
  std::string fields;
  std::size_t most_pools;
};

class Pools : public testing::TestWithParam<Drawn> {};

TEST_P(Pools, AreFewAndWhatIsPrecompiledForTheFirstProblemServesTheRest) {
  const Lookup lookup{builtin_catalog(), {}, {}};
  const auto sources = [&](const Problem& problem, int capability, const std::vector<int>& processors) {
    KernelSet kernels;
    for (const DeviceInfo& card : cards_of(capability, "", processors))
      add_kernels(builtin_catalog().lower(lookup.choose(problem, card, false).config, problem, card),
                  kernels);
    return kernels;
  };
  Dice dice{12};
  std::map<std::string, Problem> firsts;
  for (int call = 0; call < 400; ++call) {
    std::string text;
    for (const char letter : GetParam().fields) {
      text += letter == 'P'   ? std::to_string(dice.between(0, 24))
              : letter == 'S' ? std::to_string(dice.between(220, 420))
                              : std::string{letter};
    }
    const Problem problem = problem_from(text);
    const Problem& first = firsts.try_emplace(pool_of(problem, builtin_catalog()), problem).first->second;
    for (const auto& [capability, processors] : {std::pair{90, 132}, {80, 108}, {89, 58}, {75, 40}}) {
      const std::string needed = sources(problem, capability, {processors}).begin()->first;
      bool served = sources(first, capability, {processors}).contains(needed);
      for (int count = 256; count > 0 && !served; --count)
        served = sources(first, capability, {count}).contains(needed);
      EXPECT_TRUE(served) << text << " on sm_" << capability;
    }
  }
  EXPECT_LE(firsts.size(), GetParam().most_pools);
}

INSTANTIATE_TEST_SUITE_P(
    Record, Pools,
    testing::Values(
        Drawn{"Paddings", "'op':'upfirdn2d','shape':[4,3,256,256],'filter_shape':[4,4],'padding':[P,P,P,P]",
              12},
        Drawn{"PaddedUp",
              "'op':'upfirdn2d','shape':[32,3,256,256],'filter_shape':[12],'up':2,'padding':[P,P,P,P]", 24},
        Drawn{"Ada", "'op':'upfirdn2d','shape':[32,3,S,S],'filter_shape':[12],'up':2,'padding':[6,5,6,5]",
              18},
        Drawn{"Crops", "'op':'interpolate','mode':'bilinear','antialias':true,'shape':[16,3,S,S],'size':224",
              60},
        Drawn{"Gradients", "'op':'interpolate_backward','mode':'bicubic','shape':[16,3,S,S],'size':224", 45}),
    [](const auto& info) { return info.param.name; });

TEST_F(Record, SeveralProcessesLeaveTensOfWorkloadsWithEveryRunCounted) {
  std::vector<std::future<Finished>> programs;
  for (int i = 0; i < 4; ++i)
    programs.push_back(std::async(std::launch::async, program, file, Words{"1000"}));
  for (auto& one : programs) EXPECT_EQ(one.get().status, 0);
  EXPECT_EQ(calls(), 4 * 4 * 1000);
  EXPECT_THAT(recorded().size(), testing::AllOf(testing::Ge(10), testing::Le(75)));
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
  dir.write("recorded.json", "// my note\n" + read_file(file));
  EXPECT_EQ(program(file, {"2"}).status, 0);
  EXPECT_THAT(read_file(file), testing::StartsWith("// my note\n"));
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
  Recorder& recorder = Recorder::of(file, builtin_catalog());
  recorder.count_for(blur(8, 8)) += 3;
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
