#include "kernels/catalog.hpp"

#include <gmock/gmock.h>

#include <set>

#include "formats/records.hpp"
#include "tests/support/families.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

const DeviceInfo kSmallGpu{{DeviceKind::cuda, "small", "sm_75", "none"}, 40, 64 << 10};

Problem blur() {
  return problem_from("'op':'upfirdn2d','shape':[4,32,257,257],'filter_shape':[4,4],'padding':1");
}

TEST(Space, ADefaultThatBreaksARuleMovesToTheNearestValidPoint) {
  Space space;
  space.axis("tile_w", {16, 32, 64}, 64);
  space.axis("tile_h", {2, 4}, 4);
  space.require("the tile is narrow", [](const Parameters& v) { return v.at("tile_w") < 64; });
  EXPECT_EQ(space.default_point(), (Parameters{{"tile_w", 32}, {"tile_h", 4}}));
  EXPECT_EQ(space.refusal({{"tile_w", 64}, {"tile_h", 4}}), "it needs that the tile is narrow");
  EXPECT_EQ(space.refusal({{"tile_w", 48}, {"tile_h", 4}}), "tile_w is 48, not one of 16, 32, 64");
  EXPECT_EQ(space.sweep().size(), 4U);
}

TEST(Catalog, ASweepStartsWithTheDefaultAndStockWhateverTheFilter) {
  const Catalog& catalog = test_catalog();
  const std::vector<Config> configs = catalog.candidates(blur(), kSmallGpu, {"large", {{"loop_x", {1}}}});
  ASSERT_GT(configs.size(), 2U);
  EXPECT_EQ(configs[0], catalog.default_config(blur(), kSmallGpu));
  EXPECT_EQ(configs[1], catalog.stock_config(blur(), kSmallGpu));
  for (std::size_t i = 2; i < configs.size(); ++i) {
    EXPECT_EQ(configs[i].family, "large");
    EXPECT_EQ(configs[i].parameters.at("loop_x"), 1);
  }
}

TEST(Catalog, ASweepVariesTilesLoopsAndBlocks) {
  std::map<std::string, std::set<int>> values;
  for (const Config& config : test_catalog().candidates(blur(), kSmallGpu)) {
    for (const auto& [name, value] : config.parameters) values[name].insert(value);
  }
  for (const char* name : {"tile_w", "tile_h", "block_x", "block_y", "loop_x", "loop_y", "loop_major"}) {
    EXPECT_GT(values[name].size(), 1U) << name;
  }
}

TEST(Catalog, DefaultsAreDeterministicAndFitASmallGpu) {
  for (const Problem& problem : sample_problems(150)) {
    const Config config = test_catalog().default_config(problem, kSmallGpu);
    EXPECT_TRUE(test_catalog().find(config.family, problem, DeviceKind::cuda)->deterministic);
    const Recipe recipe = test_catalog().lower(config, problem, kSmallGpu);
    for (const Launch& launch : recipe.launches)
      EXPECT_LE(std::get<GpuCall>(launch.call).shared_bytes, 64 << 10);
    if (holds<Interpolate>(problem)) {
      EXPECT_EQ(recipe.workspace_bytes, 0);
    }
  }
}

TEST(Catalog, TheSharedMemoryForLongBandsDoesNotGrowWithTheRatio) {
  const auto shared_bytes = [](int length) {
    const Problem problem =
        problem_from("'op':'interpolate','mode':'bicubic','antialias':true,'size':7,'shape':[1,1," +
                     std::to_string(length) + "," + std::to_string(length) + "]");
    const Family& family = *test_catalog().find("gather_long", problem, DeviceKind::cuda);
    const Recipe recipe = family.lower(problem, *family.space(problem, kSmallGpu).default_point(), kSmallGpu);
    return std::get<GpuCall>(recipe.launches.front().call).shared_bytes;
  };
  EXPECT_EQ(shared_bytes(512), shared_bytes(65536));
}

// Spaces go by estimates of the bands, since the real ones take time to find.
TEST(Catalog, EveryValidResizeLaunchFitsTheCard) {
  Dice dice{8};
  const std::string more = environment("FIRTUNE_TEST_PROBLEMS");
  for (int i = 0; i < (more.empty() ? 150 : std::stoi(more)); ++i) {
    const Problem sample = random_interpolate(dice);
    const auto length = [&] { return dice.between(1, std::int64_t{4} << dice.between(0, 9)); };
    Interpolate op = sample.as<Interpolate>();
    if (op.size) op.size = {length(), length()};
    const Shape shape{2, dice.pick<std::int64_t>({3, 64}), length() + 8, length() + 8};
    if (op.scale_factor) op.scale_factor = {std::max((*op.scale_factor)[0], 0.13), (*op.scale_factor)[1] * 3};
    const Problem problem = Problem::dense(op, sample.dtype(), shape, sample.layout());
    for (const Config& config : sample_configs(problem, kSmallGpu, /*and_defaults=*/true, dice)) {
      const bool is_atomic = !test_catalog().find(config.family, problem, DeviceKind::cuda)->deterministic;
      for (const Launch& launch : test_catalog().lower(config, problem, kSmallGpu).launches) {
        const auto& call = std::get<GpuCall>(launch.call);
        EXPECT_LE(call.block.x * call.block.y, is_atomic ? 1024 : 512)
            << problem_key(problem) << to_string(config);
        EXPECT_LE(call.shared_bytes, kSmallGpu.max_shared_bytes) << problem_key(problem) << to_string(config);
      }
    }
  }
}

TEST(Catalog, AnEntryFromBeforeAnOptionalTunableRunsWithItsFirstValue) {
  const DeviceInfo card{{DeviceKind::cuda, "any", "sm_90", "nvrtc"}, 132, 227 << 10};
  const Problem problem = problem_from("'op':'upfirdn2d','shape':[4,8,64,64],'filter_shape':[4,4],'up':2");
  Config config{"direct", {{"block_x", 128}, {"loop_x", 2}, {"loop_y", 2}}};
  ASSERT_EQ(test_catalog().refusal(config, problem, card), std::nullopt);
  const auto parameters = [&] {
    return test_catalog().lower(config, problem, card).launches.front().parameters;
  };
  const auto stored = parameters();
  config.parameters["read_ahead"] = 0;
  EXPECT_EQ(parameters(), stored);
  config.parameters["read_ahead"] = 1;
  EXPECT_NE(parameters(), stored);
}

TEST(Catalog, AResizeThatSkipsInputsReadsOnlyThoseThatItNeeds) {
  const Config config = test_catalog().default_config(
      problem_from("'op':'interpolate','mode':'bilinear','shape':[1,3,1024,1024],'size':32"), kSmallGpu);
  EXPECT_EQ(config.parameters.at("loop_x"), 1);
  EXPECT_EQ(config.parameters.at("loop_y"), 1);
}

TEST(Catalog, AFingerprintCoversIncludesAndLaunchCodeButNoOtherFamily) {
  const auto fingerprint = [](const char* edited) {
    Sources sources = builtin_sources();
    if (edited != nullptr) {
      const std::string text = sources.closure({edited}).at(edited) + "\n";
      sources.add(std::array{EmbeddedFile{edited, text}});
    }
    const Catalog catalog{builtin_families(), sources};
    return catalog.fingerprint(*catalog.find("tiled", blur(), DeviceKind::cuda));
  };
  const std::string untouched = fingerprint(nullptr);
  EXPECT_NE(fingerprint("kernels/common/element.cuh"), untouched);
  EXPECT_NE(fingerprint("kernels/upfirdn2d/tiled.cpp"), untouched);
  EXPECT_NE(fingerprint("kernels/common/stage.cpp"), untouched);
  EXPECT_EQ(fingerprint("kernels/upfirdn2d/direct.cuh"), untouched);
}

TEST(Sources, AKernelFolderReplacesTheFilesThatItHolds) {
  const ScratchDir folder;
  Sources sources = builtin_sources();
  EXPECT_THROW(sources.override_from(folder.path()), InputError);
  folder.write("upfirdn2d/large.cuh", "// edited");
  sources.override_from(folder.path());
  EXPECT_EQ(sources.closure({"kernels/upfirdn2d/large.cuh"}),
            (Sources::Files{{"kernels/upfirdn2d/large.cuh", "// edited"}}));
}

}  // namespace
}  // namespace ft
