// The space and launch of tiled.cuh. A tile is up to tile_w by tile_h outputs, evened out to the plane.

#include "kernels/filtered_lrelu/tiled.cuh"

#include <numeric>

#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_lrelu/launch.hpp"

namespace ft {
namespace {

const std::vector<int> kTileLengths{8, 16, 20, 28, 40, 56, 88};

struct Tiles : LreluShape {
  Tiles(const Problem& problem, const Parameters& v)
      : LreluShape{problem}, sum_bytes{size_of(accumulator(problem.dtype()))} {
    tiling = {passes(), v.at("tile_w"), v.at("loop_y")};
    const auto evened = [&](std::int64_t total, int most) {
      return static_cast<int>(round_up(ceil_div(total, ceil_div(total, most)), 4 / std::gcd(4, down.factor)));
    };
    width = evened(params.x.output, v.at("tile_w"));
    height = evened(params.y.output, v.at("tile_h"));
    across = ceil_div(params.x.output, width);
    count = across * ceil_div(params.y.output, height);

    const int patched_rows = rounded_up(height, tiling.patch_height);
    const int input_rows = rounded_up(tiling.up_y.span(tiling.middle_height(height)), 2);
    const int input = input_rows * tiling.input_pitch();
    const int middle_rows = std::max(tiling.middle_height(height), tiling.down_y.span(patched_rows));
    first_buffer = std::max(middle_rows * tiling.middle_pitch(), up.kind == kFull ? 0 : input);
    second_buffer = std::max(up.kind == kFull ? input : input_rows * tiling.middle_pitch(),
                             down.kind == kFull ? 0 : patched_rows * tiling.middle_pitch());
  }

  [[nodiscard]] std::int64_t shared_bytes() const {
    return (staged_weights() + first_buffer + second_buffer) * sum_bytes;
  }

  LreluTiling tiling{};
  int sum_bytes;
  int width, height;
  std::int64_t across, count;
  int first_buffer, second_buffer;  // in sums
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  const LreluShape s{problem};
  if (4 % s.up.factor != 0 || s.down.factor > 8) return "it enlarges by 1, 2 or 4, and shrinks by up to 8";
  const int up_terms = s.up.weights() / (s.up.kind == kFull ? s.up.factor * s.up.factor : s.up.factor);
  if (up_terms > 64 || s.down.weights() > (s.down.kind == kFull ? 256 : 64) ||
      std::max({s.up.taps_x, s.up.taps_y, s.down.taps_x, s.down.taps_y}) > 64)
    return "its filters are unrolled, and these are too long";
  return why_planes_too_large(problem);
}

// The tile that makes the fewest middle samples in all, among those that leave room for several blocks.
Parameters default_tile(const Problem& problem, std::int64_t most_bytes) {
  Parameters best{{"tile_w", kTileLengths.front()}, {"tile_h", kTileLengths.front()}, {"loop_y", 4}};
  if (why_unsupported(problem)) return best;
  std::pair least{std::numeric_limits<double>::infinity(), std::int64_t{0}};
  for (const int width : kTileLengths) {
    for (const int height : kTileLengths) {
      const Parameters point{{"tile_w", width}, {"tile_h", height}, {"loop_y", 4}};
      const Tiles t{problem, point};
      constexpr int kCostOfABlock = 1024;
      const int samples = t.tiling.middle_width(t.width) * t.tiling.middle_height(t.height);
      const std::pair cost{static_cast<double>(t.count) * (samples + kCostOfABlock), t.shared_bytes()};
      if (t.shared_bytes() > most_bytes || cost >= least) continue;
      least = cost;
      best = point;
    }
  }
  return best;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  // Where a halo costs more, fewer and larger blocks share a multiprocessor.
  const LreluShape s{problem};
  const int blocks = s.up.kind == kFull || s.down.kind == kFull ? 2 : s.down.factor > 2 ? 3 : 4;
  const Parameters tile =
      default_tile(problem, std::max<std::int64_t>(device.max_shared_bytes / blocks - 1024, 48 << 10));
  Space space;
  space.axis("tile_w", kTileLengths, tile.at("tile_w"));
  space.axis("tile_h", kTileLengths, tile.at("tile_h"));
  space.axis("loop_y", {2, 4, 6}, tile.at("loop_y"));
  space.axis("block_x", {128, 192, 256}, blocks < 4 ? 256 : 192);
  space.require("the tile fits in shared memory", [=](const Parameters& v) {
    return Tiles{problem, v}.shared_bytes() <= device.max_shared_bytes;
  });
  space.require("the tiles can be counted in 31 bits", [=](const Parameters& v) {
    const Tiles t{problem, v};
    return static_cast<double>(t.count) * static_cast<double>(t.planes()) <= kMaxInt;
  });
  space.prefer([=](const Parameters& v) {
    const Tiles t{problem, v};
    return 4 * t.width > 3 * v.at("tile_w") && v.at("tile_w") >= tile.at("tile_w") / 2 &&
           v.at("tile_h") >= tile.at("tile_h") / 2 && t.shared_bytes() <= device.max_shared_bytes / 2;
  });
  return space;
}

// With `repaired_parts` above 0, a block takes a whole plane.
Launch launch_of(const Problem& problem, const Parameters& v, std::int64_t repaired_parts) {
  const Tiles t{problem, v};
  const std::int64_t parts = repaired_parts > 0 ? 1 : t.count;
  const std::optional<Tensor>& state = problem.operands()[problem.as<FilteredLrelu>().state_operand()];
  const LreluTiledParams params{
      .common = t.params,
      .channels = Divisor::of(problem.shape()[1]),
      .parts = Divisor::of(parts),
      .tiles_x = Divisor::of(t.across),
      .middle_patches = Divisor::of(t.tiling.middle_width(t.width) / kPatchWidth),
      .output_patches = Divisor::of(ceil_div(t.width, t.tiling.output_patch_width())),
      .tiles = static_cast<int>(t.count),
      .tile_width = t.width,
      .tile_height = t.height,
      .second_buffer = t.first_buffer,
      .sums_per_plane = static_cast<int>(repaired_parts > 0 ? repaired_parts : parts),
      .channels_first = problem.layout() == Layout::nhwc ? 1 : 0};
  const GpuCall call{.kernel = lrelu_kernel(
                         problem, "tiled",
                         pass_constants(t.passes(), {{"kMostWidth", t.tiling.most_width},
                                                     {"kPatchHeight", t.tiling.patch_height},
                                                     {"kStateWords", !state || state->vector_bytes(3) >= 4},
                                                     {"kThreads", v.at("block_x")},
                                                     {"kRepair", repaired_parts > 0}})),
                     .grid = {t.planes() * parts},
                     .block = {v.at("block_x")},
                     .shared_bytes = t.shared_bytes()};
  return {call, lrelu_bindings(problem), bytes_of(params)};
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  return lrelu_recipe(problem, {launch_of(problem, v, 0)}, Tiles{problem, v}.count);
}

}  // namespace

// Its tile does not depend on the sizes, so that few are compiled. It is small, since most blocks end at
// once.
Launch tiled_repair(const Problem& problem, std::int64_t parts) {
  const int length = LreluShape{problem}.down.factor > 2 ? 8 : 20;
  return launch_of(problem, {{"tile_w", length}, {"tile_h", length}, {"loop_y", 2}, {"block_x", 64}}, parts);
}

Family filtered_lrelu_tiled() {
  return {.name = "tiled",
          .operators = lrelu_operators(),
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
