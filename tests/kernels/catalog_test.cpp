#include "kernels/catalog.hpp"

#include <gmock/gmock.h>

#include <set>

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
