// The space and launch of tiled.cuh.

#include "kernels/filtered_snake/tiled.cuh"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_snake/launch.hpp"

namespace ft {
namespace {

SnakeTiledParams params_of(const Problem& problem, const Parameters& v) {
  const SnakeShape s{problem};
  const std::int64_t tile = even_part(s.length, v.at("tile_w"));
  const std::int64_t tiles_per_row = ceil_div(s.length, tile);
  return {.input = s.input,
          .gradient = s.gradient,
          .output = s.output,
          .eps = s.op.eps,
          .length = s.length,
          .tiles_per_row = tiles_per_row,
          .parts = s.batch * tiles_per_row,
          .tiles = s.channels * s.batch * tiles_per_row,
          .up = s.up,
          .down = s.down,
          .tile = static_cast<int>(tile),
          .margin = s.margin()};
}

std::int64_t shared_bytes(const Problem& problem, const SnakeTiledParams& params) {
  return std::int64_t{params.shared_values()} * size_of(accumulator(problem.dtype()));
}

Space space(const Problem& problem, const DeviceInfo& /*device*/) {
  Space space;
  space.axis("tile_w", {256, 512, 1024}, 1024);
  space.axis("block_x", {64, 128, 256}, problem.input().width() < 256 ? 64 : 256);
  space.require("the tile fits in 48 KiB of shared memory", [=](const Parameters& v) {
    return shared_bytes(problem, params_of(problem, v)) <= 48 << 10;
  });
  space.prefer([=](const Parameters& v) { return v.at("tile_w") == 4 * v.at("block_x"); });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const SnakeTiledParams params = params_of(problem, v);
  const GpuCall call{.kernel = snake_kernel(problem, "tiled"),
                     .grid = {std::min<std::int64_t>(params.tiles, kMaxInt)},
                     .block = {v.at("block_x")},
                     .shared_bytes = shared_bytes(problem, params)};
  return snake_recipe(problem, call, bytes_of(params), params.parts);
}

}  // namespace

Family filtered_snake_tiled() {
  return {.name = "tiled",
          .operators = {"filtered_snake", "filtered_snake_backward"},
          .space = space,
          .lower = lower};
}

}  // namespace ft
