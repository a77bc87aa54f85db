// The classic StyleGAN2 launch, in our own kernels: stock.cuh for the filters that scheme calls small,
// and large.cuh for the rest. It has no tunables.

#include <algorithm>

#include "core/arithmetic.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/gather.hpp"

namespace ft {
namespace {

bool is_small(const GatherPass& pass) {
  const GatherParams& g = pass.params;
  const std::int64_t up = std::max(g.x.up, g.y.up);
  const std::int64_t down = std::max(g.x.down, g.y.down);
  const bool fits_ints =
      std::max<std::int64_t>({pass.input.height(), pass.input.width(), pass.output.height(),
                              pass.output.width(), std::abs(g.x.before), std::abs(g.y.before)}) < kIntReach;
  return fits_ints && up * down <= 2 && std::max(g.x.taps, g.y.taps) <= (up * down == 1 ? 7 : 8);
}

Launch launch_pass(const GatherPass& pass) {
  LargeParams params = large_params(pass, 4, 1);
  params.loop_major = static_cast<int>((params.major - 1) / 16384 + 1);
  const GatherParams& g = pass.params;
  const bool shrinks = std::max(g.x.down, g.y.down) > 1;
  const std::int64_t tile_w = shrinks ? 32 : 64;
  const std::int64_t tile_h = shrinks ? 8 : 16;
  const std::int64_t tiles =
      ceil_div(pass.output.width(), tile_w) * ceil_div(pass.output.height(), tile_h) * params.minor;
  if (!is_small(pass) || tiles > kMaxInt) return large_launch(pass, params, {32, 4});

  const auto staged = [](const GatherAxis& a, std::int64_t tile) {
    return ceil_div((tile - 1) * a.down, a.up) + ceil_div(a.taps, a.up);
  };
  const std::int64_t values = g.x.taps * g.y.taps + staged(g.x, tile_w) * staged(g.y, tile_h);
  const GpuCall call{.kernel = {.name = "upfirdn2d_stock",
                                .file = "kernels/upfirdn2d/stock.cuh",
                                .constants = {{"kInputType", static_cast<int>(pass.input.dtype)},
                                              {"kOutputType", static_cast<int>(pass.output.dtype)},
                                              {"kTileW", tile_w},
                                              {"kTileH", tile_h},
                                              {"kUpX", g.x.up},
                                              {"kUpY", g.y.up},
                                              {"kDownX", g.x.down},
                                              {"kDownY", g.y.down},
                                              {"kTapsX", g.x.taps},
                                              {"kTapsY", g.y.taps}}},
                     .grid = {tiles, 1, ceil_div(params.major, params.loop_major)},
                     .block = {256},
                     .shared_bytes = values * size_of(accumulator(pass.input.dtype))};
  return {.call = call, .parameters = bytes_of(params)};
}

}  // namespace

Family upfirdn2d_stock() {
  return {.name = "stock",
          .operators = {"upfirdn2d"},
          .stock = true,
          .space = [](const Problem&, const DeviceInfo&) { return Space{}; },
          .lower = [](const Problem& problem, const Parameters&,
                      const DeviceInfo&) { return gather_recipe(problem, launch_pass); }};
}

}  // namespace ft
