// The space and launch of warp.cuh.
//
// A block has up to block_x threads, and each of its warps takes up to tiles_per_warp tiles. Both are evened
// out to the channel.

#include "kernels/filtered_snake/warp.cuh"
#include "kernels/common/read_ahead.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_snake/launch.hpp"

namespace ft {
namespace {

// 16 bytes of elements, where the rows of all signals are contiguous and lie alike against such vectors.
// Else 1.
int vector_of(const Problem& problem) {
  const SnakeShape s{problem};
  const int vector = 16 / size_of(problem.dtype());
  for (const SignalView& view : {s.input, s.gradient, s.output}) {
    if (view.time != 1 || (view.batch - s.input.batch) % vector != 0 ||
        (view.channel - s.input.channel) % vector != 0)
      return 1;
  }
  for (std::size_t i = 0; i < problem.operands().size(); ++i) {
    if (!problem.op().operands[i].small && problem.operands()[i].value().alignment < 16) return 1;
  }
  return vector;
}

struct Tiling : SnakeShape {
  Tiling(const Problem& problem, const Parameters& v)
      : SnakeShape{problem}, run{v.at("loop_x")}, vector{vector_of(problem)} {
    const bool aligned = input.batch % vector == 0 && input.channel % vector == 0;
    ragged = !aligned || length % run != 0;
    runs_per_row = ceil_div(length + (aligned ? 0 : vector - 1), run);
    tiles = ceil_div(batch * runs_per_row, kRunsPerTile);
    parts = ceil_div(tiles, std::int64_t{v.at("tiles_per_warp")} * v.at("block_x") / 32);
    const std::int64_t per_block = ceil_div(tiles, std::max<std::int64_t>(parts, 1));
    tiles_per_warp = std::max<std::int64_t>(ceil_div(per_block, v.at("block_x") / 32), 1);
    warps = std::max<std::int64_t>(ceil_div(per_block, tiles_per_warp), 1);
  }

  // The samples of a run that its neighbour's halos depend on.
  [[nodiscard]] int reach() const {
    if (!op.backward) return up.low_halo() + divide_up(down.high_halo(), up.ratio);
    return std::max(up.low_halo(), down.low_halo()) + divide_up(up.high_halo(), up.ratio);
  }

  // Roughly.
  [[nodiscard]] int registers() const {
    return up.taps + down.taps + run * (up.ratio + (op.backward ? 2 : 1)) + 2 * up.high_halo() + 6;
  }

  int run, vector;
  bool ragged;
  std::int64_t runs_per_row, tiles, parts, tiles_per_warp, warps;  // tiles and parts are a channel's
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (problem.dtype() == DType::float64) return "it uses the hardware's float32 sine";
  if (problem.input().width() >= kIntReach) return "it keeps a row's length in 32 bits";
  return {};
}

struct Defaults {
  int run = 8, tiles_per_warp = 1, threads = 128, registers = 64;
};

Defaults defaults_for(const Problem& problem, const DeviceInfo& device) {
  const SnakeShape s{problem};
  const bool narrow = size_of(problem.dtype()) == 2;
  const std::int64_t tiles = ceil_div(s.batch * s.length, 8 * kRunsPerTile);
  const std::int64_t per_processor = s.channels * tiles / device.processors;
  Defaults defaults;
  defaults.registers = s.op.backward ? 80 : 64;
  defaults.tiles_per_warp = narrow && per_processor >= 96 ? 4 : per_processor >= 48 ? 2 : 1;
  // A block that takes a whole channel saves the backward its second launch.
  if (s.op.backward && tiles <= 32 && (tiles <= 8 || s.channels >= 2 * device.processors)) {
    defaults.tiles_per_warp = tiles <= 8 ? 1 : 8;
    defaults.threads = tiles <= 8 ? 256 : 128;
  }
  return defaults;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const Defaults defaults = defaults_for(problem, device);
  Space space;
  space.axis("loop_x", {8, 16}, defaults.run);
  space.axis("tiles_per_warp", {1, 2, 3, 4, 6, 8, 16}, defaults.tiles_per_warp);
  space.axis("block_x", {64, 128, 256}, defaults.threads);
  space.axis("max_registers", {64, 80, 128, 255}, defaults.registers);
  // Blocks go by channel, which is the order of memory only in a batch of one.
  add_read_ahead(space, problem, device,
                 /*busy=*/problem.input().batch() == 1 && size_of(problem.dtype()) > 2);
  space.require("a run is as long as the filters' halos", [=](const Parameters& v) {
    return Tiling{problem, v}.reach() <= v.at("loop_x");
  });
  space.require("the filters and a run fit in registers", [=](const Parameters& v) {
    return Tiling{problem, v}.registers() <= v.at("max_registers") + 2;
  });
  space.require("the runs and blocks can be counted in 30 bits", [=](const Parameters& v) {
    const Tiling t{problem, v};
    return std::max(t.tiles * kRunsPerTile, t.parts * t.channels) <= kMaxInt / 2;
  });
  space.prefer([=](const Parameters& v) {
    return v.at("max_registers") <= 2 * Tiling{problem, v}.registers();
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Tiling t{problem, v};
  const SnakeWarpParams params{
      .ahead = t.op.backward ? ReadAhead{} : read_ahead(problem, v, t.parts * t.channels),
      .input = t.input,
      .gradient = t.gradient,
      .output = t.output,
      .eps = t.op.eps,
      .parts = Divisor::of(std::max<std::int64_t>(t.parts, 1)),
      .runs_per_row = Divisor::of(t.runs_per_row),
      .runs = static_cast<int>(t.batch * t.runs_per_row),
      .length = static_cast<int>(t.length),
      .tiles_per_warp = static_cast<int>(t.tiles_per_warp)};
  const GpuCall call{.kernel = unrolled_snake_kernel(problem, "warp",
                                                     {{"kRun", t.run},
                                                      {"kVector", t.vector},
                                                      {"kRagged", t.ragged},
                                                      {"kOneTile", v.at("tiles_per_warp") == 1},
                                                      {"kBlocks", 256 / v.at("max_registers")}}),
                     .grid = {t.parts * t.channels},
                     .block = {32 * t.warps},
                     .shared_bytes = t.op.backward ? 8 * t.warps : 0};
  return snake_recipe(problem, call, bytes_of(params), t.parts);
}

}  // namespace

Family filtered_snake_warp() {
  return {.name = "warp",
          .operators = {"filtered_snake", "filtered_snake_backward"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
