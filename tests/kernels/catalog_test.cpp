#include "kernels/catalog.hpp"

#include <gmock/gmock.h>

#include <set>

#include "device/cpu/cpu_device.hpp"
#include "formats/records.hpp"
#include "operators/builtin.hpp"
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
  EXPECT_EQ(space.why_invalid({{"tile_w", 64}, {"tile_h", 4}}), "it needs that the tile is narrow");
  EXPECT_EQ(space.why_invalid({{"tile_w", 48}, {"tile_h", 4}}), "tile_w is 48, not one of 16, 32, 64");
  EXPECT_EQ(space.sweep().size(), 4U);
}

TEST(Space, APointAgainstAdviceRunsButOnlyWhenAskedFor) {
  Space space;
  space.axis("tile_w", {16, 32, 64}, 64);
  space.axis("tile_h", {2, 4}, 4);
  space.advise([](const Parameters& v) { return v.at("tile_w") < 64; });
  const Parameters wide{{"tile_w", 64}, {"tile_h", 4}};
  EXPECT_EQ(space.why_invalid(wide), std::nullopt);
  EXPECT_EQ(space.default_point({{"tile_w", 64}}), wide);
  EXPECT_EQ(space.default_point(), (Parameters{{"tile_w", 32}, {"tile_h", 4}}));
  EXPECT_EQ(space.sweep().size(), 4U);
}

TEST(Catalog, AnEntryTooLongForTheInstructionCacheStillRuns) {
  const Problem problem = problem_from(
      "'op':'upfirdn2d','dtype':'half','layout':'nhwc','shape':[8,48,216,224],'filter_shape':[9,9],'down':3");
  const Parameters stored{{"loop_minor", 4}, {"loop_x", 2}, {"loop_y", 8}, {"block_x", 128}};
  const Space space = test_catalog().find("channels", problem, DeviceKind::cuda)->space(problem, kSmallGpu);
  EXPECT_EQ(space.why_invalid(stored), std::nullopt);
  EXPECT_FALSE(space.may_be_default(stored));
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
    if (problem.holds<Interpolate>() && config.family != "two_pass") {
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
TEST(Catalog, EveryValidInterpolationLaunchFitsTheCard) {
  Dice dice{8};
  const std::string more = environment("FIRTUNE_TEST_PROBLEMS");
  for (int i = 0; i < (more.empty() ? 150 : std::stoi(more)); ++i) {
    const Problem sample = random_interpolate(dice);
    const auto length = [&] { return dice.between(1, std::int64_t{4} << dice.between(0, 9)); };
    Interpolate op = sample.as<Interpolate>();
    if (!op.size.empty()) op.size = {length(), length()};
    const Shape shape{2, dice.pick<std::int64_t>({3, 64}), length() + 8, length() + 8};
    if (op.size.empty()) op.scale_factor = {std::max(op.scale_factor[0], 0.13), op.scale_factor[1] * 3};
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

TEST(Catalog, TwoPassesHaveRoomForEveryBand) {
  Dice dice{3};
  int lowered = 0;
  for (int i = 0; i < 300; ++i) {
    Interpolate op{.backward = dice.one_in(2),
                   .mode = dice.pick<Mode>({Mode::bilinear, Mode::bicubic, Mode::area, Mode::lanczos})};
    op.antialias = op.mode == Mode::lanczos || (op.mode != Mode::area && !op.backward);
    op.align_corners = (op.mode == Mode::bilinear || op.mode == Mode::bicubic) && dice.one_in(2);
    Shape shape{1, 8, 0, 0};
    for (const int axis : {2, 3}) {
      const std::int64_t few = dice.between(1, std::int64_t{2} << dice.between(0, 6));
      const std::int64_t many = dice.between(3 * few, 4 * few << dice.between(0, 4));
      shape[axis] = op.backward ? few : many;
      op.size.push_back(op.backward ? many : few);
    }
    const Problem problem = Problem::dense(op, DType::float32, shape, Layout::nhwc);
    const Family& family = *test_catalog().find("two_pass", problem, DeviceKind::cuda);
    if (family.why_unsupported(problem)) continue;
    const Space space = family.space(problem, kSmallGpu);
    Parameters point;
    for (const Axis& axis : space.axes()) point[axis.name] = dice.pick(axis.values);
    if (space.why_invalid(point)) continue;
    EXPECT_NO_THROW(family.lower(problem, point, kSmallGpu)) << problem_key(problem);
    ++lowered;
  }
  EXPECT_GT(lowered, 50);
}

TEST(Catalog, AnEntryFromBeforeAnOptionalTunableRunsWithItsFirstValue) {
  const DeviceInfo card{{DeviceKind::cuda, "any", "sm_90", "nvrtc"}, 132, 227 << 10};
  const Problem problem = problem_from("'op':'upfirdn2d','shape':[4,8,64,64],'filter_shape':[4,4],'up':2");
  Config config{"direct", {{"block_x", 128}, {"loop_x", 2}, {"loop_y", 2}}};
  ASSERT_EQ(test_catalog().why_cannot_run(config, problem, card), std::nullopt);
  const auto parameters = [&] {
    return test_catalog().lower(config, problem, card).launches.front().parameters;
  };
  const auto stored = parameters();
  config.parameters["read_ahead"] = 0;
  EXPECT_EQ(parameters(), stored);
  config.parameters["read_ahead"] = 1;
  EXPECT_NE(parameters(), stored);
}

TEST(Catalog, AInterpolationThatSkipsInputsReadsOnlyThoseThatItNeeds) {
  const Config config = test_catalog().default_config(
      problem_from("'op':'interpolate','mode':'bilinear','shape':[1,3,1024,1024],'size':32"), kSmallGpu);
  EXPECT_EQ(config.parameters.at("loop_x"), 1);
  EXPECT_EQ(config.parameters.at("loop_y"), 1);
}

// The fingerprint of a family's default for blur(), with the first `from` in one file changed to `to`.
std::string fingerprint_with(const DeviceInfo& device, const std::string& path, const std::string& from,
                             const std::string& to) {
  Sources sources = builtin_sources();
  std::string text = sources.closure({path}).at(path);
  text.replace(text.find(from), from.size(), to);
  sources.add(std::array{EmbeddedFile{path, text}});
  const Catalog catalog{builtin_operators(), builtin_families(), sources};
  const Family& tiled = *catalog.find("tiled", blur(), device.identity.kind);
  return catalog.fingerprint({"tiled", *tiled.space(blur(), device).default_point()}, blur(), device);
}

TEST(Fingerprint, OfAGpuEntryFollowsItsKernelsTokensAlone) {
  const auto with = std::bind_front(fingerprint_with, kSmallGpu);
  const std::string untouched = with("kernels/upfirdn2d/tiled.cuh", "", "");
  EXPECT_EQ(
      with("kernels/upfirdn2d/tiled.cuh", "wait_for_copies();", "wait_for_copies /* a */ (\r\n);  // b"),
      untouched);
  EXPECT_EQ(with("kernels/upfirdn2d/tiled.cpp", "namespace {", "namespace { int moved_here;"), untouched);
  EXPECT_EQ(with("kernels/upfirdn2d/direct.cuh", "return;", ";"), untouched);
  EXPECT_NE(with("kernels/upfirdn2d/tiled.cuh", "wait_for_copies();", ""), untouched);
  EXPECT_NE(with("kernels/common/element.cuh", "cvt.rn.f16", "cvt.rz.f16"), untouched);
}

TEST(Fingerprint, OfACpuEntryFollowsItsFamilysSourceButNotTheThreads) {
  DeviceInfo cpu{{DeviceKind::cpu, "any", "x86_64-baseline", "gcc"}, 2};
  const std::string untouched = fingerprint_with(cpu, "kernels/cpu/tiles.cpp", "", "");
  cpu.processors = 64;
  const auto with = std::bind_front(fingerprint_with, cpu);
  EXPECT_EQ(with("kernels/upfirdn2d/cpu/tiled.cpp", "", "// a comment\n"), untouched);
  EXPECT_EQ(with("kernels/banded/cpu/rows.cpp", "", "int other;"), untouched);
  EXPECT_NE(with("kernels/upfirdn2d/cpu/tiled.cpp", "", "int more;"), untouched);
  EXPECT_NE(with("kernels/cpu/loops.cpp", "", "int more;"), untouched);
}

TEST(Fingerprint, FollowsEveryPartOfTheRecipeAndTheOptionsButNoPath) {
  const auto with = [](const std::function<void(Recipe&, GpuCall&, DeviceInfo&)>& change) {
    Recipe recipe{.launches = {{GpuCall{{"k", "k.cuh", {{"kA", 1}}}}, {Binding::output()}, bytes_of(1)}}};
    DeviceInfo device = kSmallGpu;
    change(recipe, std::get<GpuCall>(recipe.launches[0].call), device);
    Sources sources;
    sources.add(std::vector<EmbeddedFile>{
        {"k.cuh", "int a, b;"}, {"moved.cuh", "int a,\n#include \"b.cuh\""}, {"b.cuh", "b;"}});
    const Family family{
        .name = "f",
        .operators = {"upfirdn2d"},
        .space = [](const Problem&, const DeviceInfo&) { return Space{}; },
        .lower = [&](const Problem&, const Parameters&, const DeviceInfo&) { return recipe; }};
    return Catalog{builtin_operators(), {family}, sources}.fingerprint({"f", {}}, blur(), device);
  };
  const std::string untouched = with([](auto&...) {});
  EXPECT_EQ(untouched, "548700740465f26a") << "stored tables hold these digits";
  EXPECT_EQ(with([](auto&, GpuCall& call, auto&) { call.kernel.file = "moved.cuh"; }), untouched);
  EXPECT_EQ(with([](auto&, auto&, DeviceInfo& device) { device.identity.name = "other"; }), untouched);
  EXPECT_NE(with([](auto&, auto&, DeviceInfo& device) { device.identity.architecture = "sm_80"; }),
            untouched);
  EXPECT_NE(with([](auto&, GpuCall& call, auto&) { call.kernel.constants[0].second = 2; }), untouched);
  EXPECT_NE(with([](auto&, GpuCall& call, auto&) { call.grid.y = 2; }), untouched);
  EXPECT_NE(with([](auto&, GpuCall& call, auto&) { call.block.x = 2; }), untouched);
  EXPECT_NE(with([](auto&, GpuCall& call, auto&) { call.shared_bytes = 16; }), untouched);
  EXPECT_NE(with([](Recipe& r, auto&...) { r.launches[0].arguments = {Binding::output(1)}; }), untouched);
  EXPECT_NE(with([](Recipe& r, auto&...) { r.launches[0].parameters = bytes_of(2); }), untouched);
  EXPECT_NE(with([](Recipe& r, auto&...) { r.constants = bytes_of(2); }), untouched);
  EXPECT_NE(with([](Recipe& r, auto&...) { r.workspace_bytes = 4; }), untouched);
}

TEST(Sources, LayoutCountsOnlyWhereItChangesTheMeaning) {
  const auto same = [](std::string_view a, std::string_view b) {
    Sources sources;
    sources.add(std::vector<EmbeddedFile>{{"a", a}, {"b", b}});
    return sources.kernel_digest("a") == sources.kernel_digest("b");
  };
  EXPECT_TRUE(
      same("\xEF\xBB\xBF#define A 1 + \\\r\n 2  // it's 3\r\nint a;", "  # define A 1+2\n\nint\ta ;\n"));
  EXPECT_TRUE(same("f(1'000, '\"'); // a", "f(1'000,'\"');"));
  EXPECT_FALSE(same("int a;", "inta;"));
  EXPECT_FALSE(same("a - --b", "a-- - b"));
  EXPECT_FALSE(same("#define F(x) x", "#define F (x) x"));
  EXPECT_FALSE(same("#define A\nint a;", "#define A int a;"));
  EXPECT_FALSE(same(R"(f("\" // a"))", R"(f("\" // b"))"));
  EXPECT_FALSE(same(R"t(R"x(" // a)x")t", R"t(R"x(" // b)x")t"));
}

TEST(Plan, RefusesALaunchWithTooManyBindings) {
  Launch launch{CpuCall{}, std::vector(kMaxBindings, Binding::input())};
  EXPECT_NE(CpuDevice{1}.load({.launches = {launch}}), nullptr);
  launch.arguments.push_back(Binding::output());
  EXPECT_THROW(std::ignore = CpuDevice{1}.load({.launches = {launch}}), DeviceError);
}

TEST(Sources, AKernelFolderReplacesTheFilesThatItHolds) {
  const ScratchDir folder;
  Sources sources = builtin_sources();
  EXPECT_THROW(sources.override_from(folder.path()), InputError);
  folder.write("upfirdn2d/stock.cuh", "// edited");
  sources.override_from(folder.path());
  EXPECT_EQ(sources.closure({"kernels/upfirdn2d/stock.cuh"}),
            (Sources::Files{{"kernels/upfirdn2d/stock.cuh", "// edited"}}));
}

}  // namespace
}  // namespace ft
