// The space and launch of march.cuh. A segment has up to tile_w samples, evened out to the row.

#include "kernels/filtered_snake/march.cuh"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_snake/launch.hpp"

namespace ft {
namespace {

// Roughly.
int registers(const SnakeShape& s) {
  const int inputs = s.op.backward ? 2 : 1;
  return s.up.taps + s.down.taps + (s.up.ratio + 1) * (kMarchRun + 6) + inputs * (kMarchRun + 12);
}

std::int64_t segment_of(const SnakeShape& s, const Parameters& v) {
  return round_up(even_part(s.length, v.at("tile_w")), kMarchRun);
}

std::int64_t parts_of(const SnakeShape& s, const Parameters& v) {
  return s.batch * ceil_div(s.length, segment_of(s, v));
}

std::optional<std::string> why_unsupported(const Problem& problem) {
  const SnakeShape s{problem};
  if (problem.dtype() == DType::float64) return "it uses the hardware's float32 sine";
  if (s.channels == 1 || s.input.channel != 1 || s.input.time == 1)
    return "it is for channels that are adjacent in memory";
  if (s.length >= kIntReach) return "it keeps a row's length in 32 bits";
  if (2 * march_lead(s.op.backward ? s.up : s.down) > kMarchRun || registers(s) > 240)
    return "it keeps the filters and their halos in registers";
  return {};
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const SnakeShape s{problem};
  // Each segment makes its halo again, so segments are as long as leaves enough threads.
  int tile_w = 128;
  while (tile_w > 8 && problem.input().elements() / tile_w < 400 * device.processors) tile_w /= 2;
  Space space;
  space.axis("tile_w", {8, 16, 32, 64, 128, 256}, tile_w);
  space.axis("block_x", {64, 128}, 128);
  space.axis("max_registers", {96, 128, 168, 255}, registers(s) <= 96 ? 96 : 128);
  space.require("the filters and a step fit in registers",
                [=](const Parameters& v) { return registers(s) <= v.at("max_registers"); });
  space.require("the segments can be counted in 30 bits",
                [=](const Parameters& v) { return parts_of(s, v) * s.channels <= kMaxInt / 2; });
  space.prefer([=](const Parameters& v) {
    return v.at("max_registers") <= 2 * registers(s) && v.at("tile_w") * 4 >= tile_w;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const SnakeShape s{problem};
  const std::int64_t parts = parts_of(s, v);
  const SnakeMarchParams params{.input = s.input,
                                .gradient = s.gradient,
                                .output = s.output,
                                .eps = s.op.eps,
                                .channels = Divisor::of(s.channels),
                                .segments = Divisor::of(ceil_div(s.length, segment_of(s, v))),
                                .parts = static_cast<int>(parts),
                                .segment = static_cast<int>(segment_of(s, v)),
                                .length = static_cast<int>(s.length)};
  const GpuCall call{
      .kernel = unrolled_snake_kernel(problem, "march", {{"kBlocks", 512 / v.at("max_registers")}}),
      .grid = {ceil_div(parts * s.channels, v.at("block_x"))},
      .block = {v.at("block_x")}};
  return snake_recipe(problem, call, bytes_of(params), parts);
}

}  // namespace

Family filtered_snake_march() {
  return {.name = "march",
          .operators = {"filtered_snake", "filtered_snake_backward"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
