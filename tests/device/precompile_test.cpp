// `firtune precompile`, and running from its folder where there is no NVRTC.

#include "device/cuda/precompile.hpp"

#include <map>
#include <set>

#include "core/files.hpp"
#include "core/text.hpp"
#include "device/cuda/compiler.hpp"
#include "formats/workloads.hpp"
#include "operators/builtin.hpp"
#include "selector/builtin_catalog.hpp"
#include "selector/coverage.hpp"
#include "selector/selector.hpp"
#include "tests/cli/tuning.hpp"
#include "tests/support/families.hpp"
#include "tests/support/gpu.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;
using testing::ThrowsMessage;

// Its default depends on the number of multiprocessors.
constexpr const char* kSignal = "'op':'filtered_snake','shape':[2,80,8192]";

class Precompile : public Tuning {
 protected:
  Finished precompile(const Words& flags = {}, const std::string& architecture = "sm_90") const {
    return firtune(joined({"precompile", file, "--arch", architecture, "-o", folder}, flags));
  }

  DeviceOptions without_nvrtc() const {
    return {.sources = builtin_sources(), .cache_dir = folder, .nvrtc = "/nowhere/libnvrtc.so"};
  }

  // The kernels that the selector would load on that card.
  std::vector<GpuKernel> chosen(const DeviceInfo& card, const Table& entries = {}) const {
    const Selector selector{test_catalog(), entries, {}};
    std::vector<GpuKernel> kernels;
    for (const Workload& workload : parse_workloads(read_file(file), file, builtin_operators())) {
      const Config config = selector.lookup().choose(workload.problem, card, false).config;
      for (const Launch& launch : test_catalog().lower(config, workload.problem, card).launches)
        kernels.push_back(std::get<GpuCall>(launch.call).kernel);
    }
    return kernels;
  }

  void expect_served(const std::vector<GpuKernel>& kernels) const {
    Compiler compiler{without_nvrtc(), 90, 13};
    for (const GpuKernel& kernel : kernels) EXPECT_THAT(compiler.code(kernel), Says("ELF", kernel.name));
  }

  std::map<fs::path, fs::file_time_type> contents() const {
    std::map<fs::path, fs::file_time_type> times;
    for (const auto& entry : fs::recursive_directory_iterator{folder}) times[entry] = entry.last_write_time();
    return times;
  }

  static DeviceInfo card(int processors = 132, const DeviceIdentity& identity = kCard) {
    return {identity, processors, 227 << 10};
  }

  const std::string folder = dir / "deploy/kernels";
  std::string file = workloads({small(64)});
};

TEST_F(Precompile, ServesCardsOfAnySizeWithNoNvrtcAndNoWrites) {
  file = workloads({small(64), kSignal});
  const Finished run = precompile();
  ASSERT_EQ(run.status, 0) << run.err;
  EXPECT_THAT(run.out, Says("2 workload(s) for sm_90", "a driver for CUDA 1"));
  const auto before = contents();
  ASSERT_NE(chosen(card(16)).at(1).source(), chosen(card(132)).at(1).source());
  for (const int processors : {16, 60, 114, 132}) expect_served(chosen(card(processors)));
  EXPECT_EQ(precompile().out, run.out);
  EXPECT_EQ(contents(), before);
}

TEST_F(Precompile, ServesEachModelInTheTableAndOneThatIsNot) {
  const Problem problem = problem_from(small(64));
  const auto section = [&](const char* model, const char* family) {
    const Space space = test_catalog().find(family, problem, DeviceKind::cuda)->space(problem, card());
    TableEntry entry = sample_entry(64);
    entry.problem = problem;
    entry.config = {family, space.default_point().value()};
    return DeviceTable{{DeviceKind::cuda, model, "sm_90", "nvrtc 13.0"}, {entry}};
  };
  const Table entries{{section("First", "large"), section("Second", "stock")}};
  dir.write("table.json", to_text(entries));
  ASSERT_EQ(precompile({"--table", table}).status, 0);

  const auto first = chosen(card(132, entries.devices[0].device), entries);
  const auto second = chosen(card(132, entries.devices[1].device), entries);
  EXPECT_NE(first.at(0).source(), second.at(0).source());
  for (const auto& kernels : {first, second, chosen(card(), entries)}) expect_served(kernels);
}

TEST_F(Precompile, ServesTheWholePoolOfATunedWorkload) {
  const auto crop = [](int height) {
    return fmt::format("'op':'interpolate','mode':'bilinear','shape':[1,1,{},64],'size':[128,128]", height);
  };
  TableEntry entry = sample_entry(64);
  entry.problem = problem_from(crop(56));
  const Family* family = test_catalog().find("gather_long", entry.problem, DeviceKind::cuda);
  entry.config = {family->name, family->space(entry.problem, card()).default_point().value()};
  const Table entries{{{kCard, {entry}}}};
  dir.write("table.json", to_text(entries));
  file = workloads({crop(56)});
  ASSERT_EQ(precompile({"--table", table}).status, 0);
  const std::string tuned = chosen(card(), entries).at(0).source();

  ASSERT_EQ(pool_of(problem_from(crop(63)), builtin_catalog()), pool_of(entry.problem, builtin_catalog()));
  file = workloads({crop(63)});
  EXPECT_NE(chosen(card(), entries).at(0).source(), tuned) << "its ratio is too unlike the entry's";
  expect_served(chosen(card(), entries));
}

TEST_F(Precompile, TakesEachArchitectureThatNvrtcKnows) {
  const Nvrtc nvrtc{environment("FIRTUNE_NVRTC"), 90, 13};
  std::vector<std::string> names;
  for (const int capability : nvrtc.supported()) {
    if (capability >= 75) names.push_back(fmt::format("sm_{}", capability));
  }
  EXPECT_THAT(precompile({}, "sm_70").err, Says(join(names, ", ")));
  if (!testing::Value(names, testing::Contains("sm_88"))) GTEST_SKIP() << "needs NVRTC 13";
  EXPECT_EQ(precompile({}, "sm_88").status, 0);
  EXPECT_FALSE(fs::is_empty(folder + "/sm_88"));
}

TEST_F(Precompile, AKernelThatIsMissingOrDamagedIsAnErrorWithTheRemedy) {
  ASSERT_EQ(precompile().status, 0);
  Compiler compiler{without_nvrtc(), 90, 13};
  const auto refused = ThrowsMessage<NoDevice>(Says(folder, "firtune precompile", "/nowhere/libnvrtc.so"));
  const GpuKernel present = chosen(card()).at(0);
  file = workloads({kSignal});
  EXPECT_THAT([&] { compiler.code(chosen(card()).at(0)); }, refused);
  for (const auto& entry : fs::directory_iterator{folder + "/sm_90"}) fs::resize_file(entry, 100);
  EXPECT_THAT([&] { compiler.code(present); }, refused);
}

TEST_F(Precompile, ServesNoOtherArchitectureAndNoOlderDriver) {
  ASSERT_EQ(precompile().status, 0);
  const int major = std::stoi(Compiler{without_nvrtc(), 90, 13}.version());
  EXPECT_THAT([&] { Compiler(without_nvrtc(), 80, 13); }, ThrowsMessage<NoDevice>(Says(folder, "sm_80")));
  EXPECT_THAT([&] { Compiler(without_nvrtc(), 90, major - 1); }, ThrowsMessage<NoDevice>(Says(folder)));
}

TEST_F(Precompile, RefusesBadInput) {
  const auto expect = [](const Finished& run, int status, const auto& message) {
    EXPECT_EQ(run.status, status);
    EXPECT_THAT(run.err, message);
  };
  expect(precompile({}, "sm_91"), 2, Says("--arch", "sm_91", "sm_90"));
  expect(precompile({"--table", dir / "none.json"}), 2, Says("none.json"));
  EXPECT_FALSE(fs::exists(folder));
  expect(firtune({"precompile", file, "--arch", "sm_90", "-o", file}), 2, Says("--output", "a folder"));
  expect(run_program({"env", "FIRTUNE_NVRTC=/nowhere", built_program("firtune"), "precompile", file, "--arch",
                      "sm_90", "-o", folder}),
         3, Says("found no NVRTC"));
  dir.write("deploy/kernels/sm_90", "in the way");
  expect(precompile(), 2, Says("sm_90"));
}

TEST_F(Precompile, TheSelectorRunsFromTheFolderButTuneRefusesOnTheGpu) {
  if (cuda_device_count() == 0) GTEST_SKIP() << "needs a GPU";
  const DeviceInfo& gpu = Gpu::device().info();
  std::set<std::int64_t> assumed;
  for (const DeviceInfo& like : cards_of(gpu.capability(), "", {1})) assumed.insert(like.max_shared_bytes);
  EXPECT_THAT(assumed, testing::Contains(gpu.max_shared_bytes));
  file = "starter";
  ASSERT_EQ(precompile({}, gpu.identity.architecture).status, 0);
  const auto before = contents();

  Selector selector{test_catalog(), {}, without_nvrtc()};
  for (const Workload& workload :
       parse_workloads(read_file("workloads/starter.json"), file, builtin_operators())) {
    const Outcome outcome = Checker{Gpu::device(), test_references(), workload.problem}.check(
        *selector.plan(workload.problem, 0, {}));
    EXPECT_TRUE(outcome.ok()) << workload.name << ": " << outcome.reason;
  }
  const Finished tuned = run_program({"env", "FIRTUNE_NVRTC=/nowhere", "FIRTUNE_CACHE=" + folder,
                                      built_program("firtune"), "tune", file, "-o", table});
  EXPECT_EQ(tuned.status, 3);
  EXPECT_THAT(tuned.err, Says("found no NVRTC"));
  EXPECT_EQ(contents(), before);
}

TEST(Nvrtc, TakesTheFirstOfAListThatServesAndAnEmptyItemIsTheUsualPlaces) {
  const std::string usual = Nvrtc{"", 90, 13}.path();
  EXPECT_EQ(Nvrtc("/nowhere:" + usual, 90, 13).path(), usual);
  EXPECT_EQ(Nvrtc("/nowhere:", 90, 13).path(), usual);
  EXPECT_THAT([] { Nvrtc("/one:/two", 90, 13); }, ThrowsMessage<NoDevice>(Says("/one", "/two")));
}

}  // namespace
}  // namespace ft
