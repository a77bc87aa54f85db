#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "operators/builtin.hpp"
#include "tests/cli/tuning.hpp"
#include "tests/support/gpu.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

using testing::AllOf;
using testing::HasSubstr;

constexpr const char* kAnswers = "tests/data/known_answers.json";

class Verify : public OnEachDevice {
 protected:
  static Finished verify(std::vector<std::string> words) {
    words.insert(words.begin(), {built_program("firtune"), "verify", "--device", on_gpu() ? "cuda" : "cpu"});
    return run_program(words);
  }

  std::string file_of(const std::string& fields) {
    return scratch.write("w.json", json_text("{'workloads':[{'name':'w'," + fields + "}]}"));
  }

  ScratchDir scratch;
};

FT_ON_EACH_DEVICE(Verify);

TEST_P(Verify, EveryKnownAnswerPasses) {
  const Finished run = verify({kAnswers});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, HasSubstr("176 passed, 0 failed, 0 skipped"));
}

TEST_P(Verify, EveryCandidateGivesTheKnownAnswers) {
  const Finished run = verify({kAnswers, "--all-candidates"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  EXPECT_THAT(run.out, AllOf(HasSubstr("176 passed, 0 failed, 0 skipped"), HasSubstr(" candidates ")));
}

TEST_P(Verify, OneChangedExpectedValueFailsByNameAndPosition) {
  auto answers = nlohmann::json::parse(read_file(kAnswers));
  auto& changed = answers["workloads"][1];
  ASSERT_EQ(changed["name"], "fir/1");  // its output is [1, 3, 2, 3]
  changed["expected"][11] = changed["expected"][11].get<double>() + 1e-6;
  const Finished run = verify({scratch.write("changed.json", answers.dump()), "--only", "fir/?"});
  EXPECT_EQ(run.status, 1);
  EXPECT_THAT(run.out,
              AllOf(HasSubstr("FAILED   fir/1 "), HasSubstr("at [0, 1, 1, 2]"), HasSubstr(" 1 failed")));
}

TEST_P(Verify, AnInexactStockIsShownAndFailsNothing) {
  const Finished run = verify(
      {file_of("'op':'interpolate_backward','mode':'bicubic','dtype':'half','shape':[2,2,16,16],'size':64"),
       "--config", "stock"});
  EXPECT_EQ(run.status, 0) << run.out << run.err;
  // On the CPU, stock adds in float32.
  EXPECT_THAT(run.out, on_gpu() ? AllOf(HasSubstr("inexact  w"), HasSubstr("times the bound"))
                                : AllOf(HasSubstr("ok       w"), HasSubstr("error")));
}

TEST_P(Verify, OnlyStockMayMissAKnownAnswerByARoundingIn16Bits) {
  const auto run = [&](const std::string& expected, const char* config) {
    return verify(
        {file_of("'op':'interpolate_backward','mode':'bicubic','dtype':'half','shape':[1,1,1,1],'size':2,"
                 "'align_corners':true,'input':[16,16,16,16],'tolerance':0,'expected':[" +
                 expected + "]"),
         "--config", config});
  };
  const Finished near = run("64.125", "stock");
  EXPECT_EQ(near.status, 0) << near.out << near.err;
  EXPECT_THAT(near.out, AllOf(HasSubstr("inexact  w"), HasSubstr("against the known answer")));
  EXPECT_EQ(run("64.125", "default").status, 1);
  EXPECT_EQ(run("70", "stock").status, 1);
}

TEST_P(Verify, TakesAConfigInPartAndRefusesAWrongOne) {
  const std::string file = file_of("'op':'upfirdn2d','shape':[1,2,40,90],'filter_shape':[4,4]");
  EXPECT_THAT(verify({file, "--config", "tiled:tile_w=64"}).out,
              AllOf(HasSubstr("ok       w  tiled:"), HasSubstr("tile_w=64")));
  for (const auto& [config, why] : {std::pair{"tiled:tile_w=65", "tile_w is 65, not one of"},
                                    {"tiled:width=64", "no tunable \"width\""},
                                    {"tiles", "its families on this device are"},
                                    {"tiled:tile_w", "such as tile_w=64"}}) {
    const Finished run = verify({file, "--config", config});
    EXPECT_EQ(run.status, 2) << config;
    EXPECT_THAT(run.err, HasSubstr(why));
  }
}

TEST_P(Verify, SkipsAWorkloadThatIsTooBig) {
  const Finished run = verify({file_of("'op':'upfirdn2d','shape':[4096,4096,512,512]")});
  EXPECT_EQ(run.status, 3);
  EXPECT_THAT(run.out, HasSubstr("skipped  w: it needs"));
}

TEST_P(Verify, ANonsensicalInterpolationExitsWith2AndSaysWhy) {
  for (const auto& [fields, why] :
       {std::pair{"'mode':'bicubic','size':4,'scale_factor':2", "size is [4, 4], beside a scale_factor"},
        {"'mode':'bicubic'", "size is missing, and so is scale_factor"},
        {"'mode':'nearest','size':4,'align_corners':true", "align_corners is true; expected false"},
        {"'mode':'nearest-exact','size':4,'antialias':true", "antialias is true; expected false"},
        {"'mode':'bilinear','scale_factor':0.1", "turns a length of 8 into 0"},
        {"'mode':'bilinear','scale_factor':1e300", "output lengths from 1 to 4194304"},
        {"'mode':'bilinear','size':[4194305,1]", "output lengths from 1 to 4194304"},
        {"'mode':'box','size':4", "one of nearest, nearest-exact, bilinear, bicubic"}}) {
    const Finished run = verify({file_of(std::string{"'op':'interpolate','shape':[1,1,8,8],"} + fields)});
    EXPECT_EQ(run.status, 2) << fields;
    EXPECT_THAT(run.err, AllOf(HasSubstr("w.json: workloads[0]."), HasSubstr(why)));
  }
}

TEST_F(Gpu, VerifyReadsKernelsFromAFolderAndDumpsThem) {
  const ScratchDir scratch;
  std::string text = read_file("kernels/upfirdn2d/gather.cuh");
  scratch.write("kernels/upfirdn2d/gather.cuh", text.replace(text.find("total += sum"), 12, "total -= sum"));
  const Finished run =
      run_program({built_program("firtune"), "verify", kAnswers, "--only", "fir/0", "--config", "large",
                   "--kernel-dir", scratch / "kernels", "--dump", scratch / "dump"});
  EXPECT_EQ(run.status, 1) << run.out << run.err;
  EXPECT_THAT(read_file(scratch / "dump/kernels/upfirdn2d/gather.cuh"), HasSubstr("total -= sum"));
}

// A tuned table of two entries, as an earlier release would have left it.
class Refresh : public Tuning {
 protected:
  void SetUp() override {
    ASSERT_EQ(tune(workloads({small(8), small(9)})).status, 0);
    fresh = read_table_if_any(table, builtin_operators()).devices.at(0);
    update_table(table, builtin_operators(), [](Table& old) {
      old.devices[0].device.toolchain = "an older one";
      for (TableEntry& entry : old.devices[0].entries) entry.fingerprint = "stale";
      old.merge({kCard, {sample_entry(30)}});
    });
  }

  Finished refresh(const Words& more = {}, const std::string& program = "firtune") const {
    return run_program(
        joined({built_program(program), "verify", "--refresh", "--table", table, "--device", "cpu"}, more));
  }

  DeviceTable fresh;
};

TEST_F(Refresh, RestampsThisDevicesEntriesAndChangesNothingElse) {
  const Words explain{"explain", dir / "w.json", "--table", table, "--device", "cpu", "--json"};
  EXPECT_THAT(firtune(explain).out, Not(Says("\"checked\": true")));
  const Finished run = refresh();
  EXPECT_EQ(run.status, 0) << run.err;
  EXPECT_EQ(read_table_if_any(table, builtin_operators()), (Table{{{kCard, {sample_entry(30)}}, fresh}}));
  EXPECT_THAT(firtune(explain).out, Not(Says("\"checked\": false")));
}

TEST_F(Refresh, TakesOnlyTheWorkloadsNamed) {
  EXPECT_THAT(refresh({workloads({small(9)})}).out, Says("blur-9", "1 restamped"));
  EXPECT_EQ(read_table_if_any(table, builtin_operators()).devices.at(0).entries.at(0).fingerprint, "stale");
  EXPECT_THAT(refresh({"--only", "*-8"}).out, Says("blur-8", "1 restamped"));
  EXPECT_EQ(refresh({"--only", "none"}).status, 3);
}

TEST_F(Refresh, LeavesARetiredEntryAsItIs) {
  update_table(table, builtin_operators(), [](Table& old) {
    old.devices[0].entries[0].config = {"long_gone", {}};
  });
  const TableEntry before = read_table_if_any(table, builtin_operators()).devices.at(0).entries.at(0);
  const Finished retired = refresh();
  EXPECT_EQ(retired.status, 3);
  EXPECT_THAT(retired.out, Says("retired  blur-8", "1 restamped"));
  EXPECT_EQ(read_table_if_any(table, builtin_operators()).devices.at(0).entries.at(0), before);
}

TEST_F(Refresh, ProbesAsTuneDoesWithInfinitiesAndNans) {
  update_table(table, builtin_operators(), [](Table& old) {
    old.devices[0].entries[0].config = {"spreads_nan", {}};
  });
  EXPECT_THAT(refresh({}, "firtune_planted").out, Says("FAILED   blur-8", "with infinities and NaNs"));
}

TEST_F(Refresh, AnEntryThatFailsKeepsItsLinesButNeverRunsAgain) {
  update_table(table, builtin_operators(), [](Table& old) {
    old.devices[0].entries[0].config = {"fault_abort", {}};
  });
  std::string text = read_file(table);
  text.insert(text.find("\"fingerprint"), "/* found by hand */ ");
  dir.write("table.json", text);
  const Words explain{
      built_program("firtune_planted"), "explain", dir / "w.json", "--table", table, "--device=cpu"};
  ASSERT_THAT(run_program(explain).out, Says("fault_abort"));

  const Finished failed = refresh({"--only", "blur-8"}, "firtune_planted");
  EXPECT_EQ(failed.status, 1);
  EXPECT_THAT(failed.out, Says("FAILED   blur-8", "0 restamped"));
  EXPECT_EQ(read_file(table), text.insert(text.find("fault_abort"), "failed:"));
  EXPECT_EQ(journal().back().outcome.status, Status::crashed);
  EXPECT_THAT(run_program(explain).out, AllOf(Says("blur-8"), Not(Says("fault_abort"))));
  EXPECT_THAT(refresh({}, "firtune_planted").out, Says("retired  blur-8", "failed an earlier check"));

  ASSERT_EQ(tune(dir / "w.json").status, 0);
  EXPECT_THAT(read_file(table), AllOf(Says("/* found by hand */"), Not(Says("fault_abort"))));
}

}  // namespace
}  // namespace ft
