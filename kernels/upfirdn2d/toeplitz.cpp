// The space and launch of toeplitz.cuh. A warp's strip is about tile_w outputs wide.

#include "kernels/upfirdn2d/toeplitz.cuh"
#include "core/arithmetic.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/patch.hpp"

namespace ft {
namespace {

// With more, the matrix and the open sums do not fit in registers.
constexpr int kMaxTaps = 96;

// An asynchronous copy takes 4 bytes or more.
int least_chunk(const Problem& problem) { return 4 / size_of(problem.dtype()); }

struct Band {
  explicit Band(const Problem& problem) : patch{problem, 1, 1}, groups{groups_for(least_chunk(problem))} {
    // Steps start at the roundest columns that need no more groups.
    int unit = least_chunk(problem);
    while (unit < kSquare && groups_for(2 * unit) == groups) unit *= 2;
    lead = lead_for(unit);
    chunk = vector_length(problem.input(), 3, unit);
  }

  [[nodiscard]] int lead_for(int unit) const { return static_cast<int>(floor_mod(patch.x.first, unit)); }
  [[nodiscard]] int groups_for(int unit) const {
    return static_cast<int>(ceil_div(lead_for(unit) + patch.op.x.taps + kSquare - 1, kSquare));
  }
  // Roughly.
  [[nodiscard]] int registers() const { return 24 * groups + 48; }

  Patch patch;
  int groups, lead = 0, chunk = 0;
};

struct Tiling : Band {
  Tiling(const Problem& problem, const Parameters& v)
      : Band{problem},
        views{planar_views(problem)},
        size{size_of(problem.dtype())},
        warps{v.at("block_x") / 32},
        squares{even_part(ceil_div(views.output.width, kSquare), v.at("tile_w") / kSquare)},
        tiles_x{ceil_div(views.output.width, squares * kSquare)},
        tiles_y{ceil_div(views.output.height, warps * kSquare)} {}

  [[nodiscard]] std::int64_t blocks() const { return tiles_x * tiles_y * views.output.planes; }
  [[nodiscard]] std::int64_t row_values() const { return (squares + groups) * kSquare; }
  [[nodiscard]] std::int64_t shared_bytes() const {
    return std::max(kRingSteps * (warps + groups - 1) * kSquare / 4 * quad_pitch(size) * size,
                    4 * warps * row_values());
  }

  PlanarViews views;
  int size;
  std::int64_t warps, squares, tiles_x, tiles_y;
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  if (problem.dtype() == DType::float64) return "it is for float32 and 16-bit types";
  if (op.filter != FilterForm::separable || op.x.taps < 16)
    return "it is for separable filters of 16 taps or more";
  if (std::max({op.x.up, op.x.down, op.y.up, op.y.down}) != 1) return "it is for blurs, whose factors are 1";
  if (auto why = why_not_planar(problem)) return why;
  if (problem.input().vector_bytes(3) < 4) return "it needs rows of whole, aligned words";
  return why_no_patch(problem, kMaxTaps, kMaxTaps);
}

Space space(const Problem& problem, const DeviceInfo& device) {
  // Each strip filters its halo again, so strips are as wide as leaves every multiprocessor enough warps.
  int tile_w = 512;
  while (tile_w > 32 && problem.output().elements() / (kSquare * tile_w) < 6 * device.processors) tile_w /= 2;
  Space space;
  space.axis("tile_w", {32, 64, 128, 256, 512, 1024}, tile_w);
  space.axis("block_x", {64, 128}, problem.output().height() <= 2 * kSquare ? 64 : 128);
  space.axis("max_registers", {128, 168, 255}, 128);
  space.require("the card has tensor cores for TF32",
                [capable = device.capability() >= 80](const Parameters&) { return capable; });
  space.require("the matrix and the sums fit in registers",
                [=](const Parameters& v) { return Band{problem}.registers() <= v.at("max_registers"); });
  space.require("the tiles can be counted in 31 bits", [=](const Parameters& v) {
    return Tiling{problem, v}.blocks() <= kMaxInt;
  });
  space.prefer([=](const Parameters& v) { return v.at("tile_w") * 4 >= tile_w; });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Tiling t{problem, v};
  const ToeplitzParams params{.input = t.views.input,
                              .output = t.views.output,
                              .gain = t.patch.op.gain,
                              .first_x = t.patch.x.first - t.lead,
                              .first_y = t.patch.y.first - t.lead,
                              .lead = t.lead,
                              .tiles_y = Divisor::of(t.tiles_y),
                              .tiles_x = Divisor::of(t.tiles_x),
                              .squares = static_cast<int>(t.squares),
                              .row_values = static_cast<int>(t.row_values()),
                              .tf32_mask = kTf32Mask};
  const GpuCall call{
      .kernel = t.patch.kernel("toeplitz", {{"kGroups", t.groups},
                                            {"kChunk", t.chunk},
                                            {"kStore", vector_length(problem.output(), 3, 2)},
                                            {"kWarps", t.warps},
                                            {"kBlocks", 2048 / v.at("max_registers") / t.warps}}),
      .grid = {t.blocks(), t.views.batches},
      .block = {v.at("block_x")},
      .shared_bytes = t.shared_bytes()};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family upfirdn2d_toeplitz() {
  return {.name = "toeplitz",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
