// The space and launch of two_stage.cuh.

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/arithmetic.hpp"
#include "kernels/common/read_ahead.hpp"
#include "kernels/common/views.hpp"
#include "kernels/upfirdn2d/patch.hpp"
#include "kernels/upfirdn2d/two_stage.cuh"

namespace ft {
namespace {

struct Tiling {
  Tiling(const Problem& problem, const Parameters& v)
      : patch{problem, v.at("loop_x"), v.at("loop_y")},
        views{planar_views(problem)},
        sum_size{size_of(accumulator(problem.dtype()))},
        load{vector_length(problem.input(), 3, v.at("loop_minor"))},
        read{std::gcd(patch.x.step, 16 / sum_size)},
        lead{static_cast<int>(floor_mod(patch.x.first, std::min(read, load)))},
        across{ceil_div(views.output.width, patch.x.outputs)},
        down{ceil_div(views.output.height, patch.y.outputs)},
        patches_x{even_part(across, v.at("tile_w") / patch.x.outputs)},
        patches_y{even_part(down, v.at("tile_h") / patch.y.outputs)} {
    const std::int64_t last_patch = std::max(load - read, 0) + (patches_x - 1) * patch.x.step;
    vectors = ceil_div(last_patch + lead + patch.x.inputs, load);
    pitch =
        round_up(std::max(vectors * load, last_patch + round_up(lead + patch.x.inputs, read)), 16 / sum_size);
  }

  [[nodiscard]] std::int64_t shared_bytes() const { return patches_y * patch.y.outputs * pitch * sum_size; }
  [[nodiscard]] std::int64_t blocks() const {
    return ceil_div(across, patches_x) * ceil_div(down, patches_y) * views.output.planes;
  }

  Patch patch;
  PlanarViews views;
  int sum_size, load, read, lead;
  std::int64_t across, down, patches_x, patches_y;
  std::int64_t vectors = 0, pitch = 0;
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  if (op.filter != FilterForm::separable || op.x.taps < 8)
    return "it is for separable filters of 8 taps or more";
  if (auto why = why_not_planar(problem)) return why;
  const std::int64_t longest = problem.dtype() == DType::float64 ? 72 : 160;
  return why_no_patch(problem, longest, longest);
}

struct Defaults {
  int tile_w = 256, tile_h = 16, loop_x = 4, loop_y = 16, columns = 2, threads = 128;
};

Defaults defaults_for(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<Upfirdn2d>();
  const int size = size_of(problem.dtype());
  Defaults defaults;
  if (op.y.up > op.y.down) defaults.loop_y = std::max(loop_for(op.y, 8), 2);
  if (op.y.down > op.y.up) defaults.loop_y = 8;
  if (op.x.up > op.x.down) {
    defaults.loop_x = std::min(loop_for(op.x, 16 / size), 4);
    defaults.tile_w = size == 2 ? 512 : 256;
    defaults.tile_h = problem.output().width() < 192 ? 64 : 16;
    defaults.columns = size == 2 ? 2 : 1;
    defaults.threads = size == 2 ? 128 : 256;
  } else if (op.x.down > op.x.up) {
    defaults.loop_x = op.x.down > 2 ? 2 : 4;
    defaults.tile_w = size == 2 && op.x.down == 2 ? 256 : 64;
    // Rows for about one patch to a thread in the first stage.
    const std::int64_t columns = std::min(problem.input().width(), defaults.tile_w * op.x.down + op.x.taps);
    const std::int64_t patches = 200 * vector_length(problem.input(), 3, defaults.columns) / columns;
    defaults.tile_h = 8 * static_cast<int>(std::bit_floor(std::clamp<std::uint64_t>(patches, 1, 8)));
    // The wide 16-bit tile pays only in large problems, and lone 16-bit loads need more rows in flight.
    if (size == 2 && problem.bytes() < 32 << 20) {
      defaults.loop_x = 2;
      defaults.tile_w = 128;
    }
    if (problem.input().vector_bytes(3) == 2) {
      defaults.loop_y = 16;
      defaults.tile_w = 128;
      defaults.tile_h = std::max(defaults.tile_h, 16);
    }
  }
  // A small problem needs more blocks.
  if (op.y.up <= op.y.down && problem.output().elements() < std::int64_t{2048} * device.processors) {
    defaults.loop_y = 8;
    defaults.tile_h = 8;
  }
  return defaults;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<Upfirdn2d>();
  const Defaults defaults = defaults_for(problem, device);
  Space space;
  space.axis("tile_w", {64, 128, 256, 512}, defaults.tile_w);
  space.axis("tile_h", {8, 16, 32, 64}, defaults.tile_h);
  space.axis("loop_x", {1, 2, 4, 6, 12}, defaults.loop_x);
  space.axis("loop_y", {2, 4, 8, 16}, defaults.loop_y);
  space.axis("loop_minor", {1, 2, 4},
             defaults.columns);  // per thread in the first stage, where alignment allows
  space.axis("block_x", {128, 256}, defaults.threads);
  add_read_ahead(space, problem, device);
  space.optional_axis("eager_loads", {0, 1}, 0);

  space.require("the patches fit in registers and unroll in reasonable time", [=](const Parameters& v) {
    const Tiling t{problem, v};
    const std::int64_t sums = std::max(t.patch.x.outputs, t.patch.y.outputs * t.load);
    return (op.x.taps + sums) * t.sum_size / 4 <= kMaxRegisters &&
           t.patch.y.outputs * t.load * ceil_div(op.y.taps, op.y.up) <= kMaxOperations;
  });
  space.require("the tile fits in shared memory", [=](const Parameters& v) {
    return Tiling{problem, v}.shared_bytes() <= device.max_shared_bytes;
  });
  space.require("the tiles can be counted in 31 bits", [=](const Parameters& v) {
    return Tiling{problem, v}.blocks() <= kMaxInt;
  });

  space.prefer([=](const Parameters& v) {
    const Tiling t{problem, v};
    const int longer = std::max(t.patch.x.step, t.patch.x.outputs);
    const std::int64_t first_stage = t.vectors * t.patches_y;
    return t.shared_bytes() <= 56 << 10 && first_stage * 4 >= 3 * std::int64_t{v.at("block_x")} &&
           first_stage <= 3 * std::int64_t{v.at("block_x")} && t.load == v.at("loop_minor") &&
           t.load * 2 >= vector_length(problem.input(), 3, 4) && t.patch.y.outputs >= 8 &&
           t.patch.y.outputs <= 32 && longer >= 4 && longer <= 12 && longer != 6 &&
           (t.patches_x == t.across || t.patches_x * t.patch.x.step >= 3 * op.x.taps);
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Tiling t{problem, v};
  const TwoStageParams params{.ahead = read_ahead(problem, v, t.blocks()),
                              .input = t.views.input,
                              .output = t.views.output,
                              .gain = t.patch.op.gain,
                              .first_x = t.patch.x.first,
                              .first_y = t.patch.y.first,
                              .tiles_x = Divisor::of(ceil_div(t.across, t.patches_x)),
                              .tiles_y = Divisor::of(ceil_div(t.down, t.patches_y)),
                              .patches_x = Divisor::of(t.patches_x),
                              .patches_y = static_cast<int>(t.patches_y),
                              .vectors = static_cast<int>(t.vectors),
                              .pitch = static_cast<int>(t.pitch)};
  const GpuCall call{.kernel = t.patch.kernel(
                         "two_stage", {{"kLoad", t.load},
                                       {"kRead", t.read},
                                       {"kLead", t.lead},
                                       {"kEagerLoads", v.contains("eager_loads") ? v.at("eager_loads") : 0},
                                       {"kStore", vector_length(problem.output(), 3, t.patch.x.outputs)}}),
                     .grid = {t.blocks(), t.views.batches},
                     .block = {v.at("block_x")},
                     .shared_bytes = t.shared_bytes()};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family upfirdn2d_two_stage() {
  return {.name = "two_stage",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
