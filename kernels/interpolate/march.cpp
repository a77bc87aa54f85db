// The space and launch of march.cuh.
//
// tile_h is a strip's height in rows of the higher tensor.

#include <stdexcept>

#include "kernels/common/read_ahead.hpp"
#include "kernels/interpolate/across.hpp"
#include "kernels/interpolate/march.cuh"
#include "kernels/interpolate/schedule.hpp"

namespace ft {
namespace {

constexpr int kLongestChunk = 48;

struct MarchShape : AcrossShape {
  MarchShape(const Problem& problem, const Parameters& v)
      : AcrossShape{problem, v},
        y{problem, Side::y},
        ahead{v.at("rows_in_flight")},
        threads{v.at("block_x")},
        height{strip_outputs(y, v.at("tile_h"))},
        grid{patch_grid(problem.output(), lanes, y.outputs, patch_x)},
        blocks_across{ceil_div(grid.x.size * (planar ? 1 : grid.channels.size), threads)} {}

  // An estimate, at most two inputs and a vector short.
  [[nodiscard]] std::int64_t span() const { return x.reach(patch_x) + load - 1; }
  [[nodiscard]] std::int64_t registers() const {
    return span() * patch_x * sum_words +
           ahead * (shifted ? span() / 2 + 2 : ceil_div(span(), load) * words_per_load()) +
           std::int64_t{5} * patch_x * lanes * sum_words;
  }
  [[nodiscard]] std::int64_t blocks() const {
    return ceil_div(grid.patches, blocks_across * threads) * blocks_across * ceil_div(y.outputs, height);
  }

  AxisRule y;
  int ahead;
  std::int64_t threads, height;
  PatchGrid grid;
  std::int64_t blocks_across;  // that take one strip side by side
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (auto why = why_not_weighted(problem)) return why;
  if (std::max(AxisRule{problem, Side::x}.reach(1), AxisRule{problem, Side::y}.reach(1)) > 32)
    return "it is for short bands";
  return why_no_march({problem, Side::y});
}

// Growing, short strips keep the writes in order. Shrinking, high ones save halo, as long as threads are left
// for every multiprocessor.
int default_height(const Problem& problem, const DeviceInfo& device, int thread_width) {
  const AxisRule y{problem, Side::y};
  const bool planar = problem.layout() == Layout::nchw;
  if (y.step < 1)
    return (y.step < 0.35 || y.op.antialias) && problem.output().vector_bytes(planar ? 3 : 1) >= 8 ? 16 : 8;
  const std::int64_t thread_rows =
      problem.output().planes() * problem.output().width() / thread_width * y.inputs;
  int height = y.op.taps() >= 4 ? (most_channel_lanes(problem) == 1 ? 32 : 64) : y.step < 5 ? 16 : 64;
  while (height > std::max(4 * y.step, 8.0) && thread_rows / height < 300 * std::int64_t{device.processors})
    height /= 2;
  return height;
}

struct Defaults {
  int minor, patch, ahead = 4, threads = 128;
};

// A wider patch loads less twice, but takes registers and leaves fewer threads.
Defaults planar_defaults(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const AxisRule y{problem, Side::y};
  Defaults defaults{.minor = x.step >= 2 ? 4 : x.step >= 0.5 ? 2 : 1, .patch = x.step >= 3 ? 1 : 2};
  if (x.step < 1.5) defaults.patch = std::max(vector_length(problem.output(), 3, 4), 2);
  if (y.step < 1) {
    defaults.ahead = defaults.patch == 4 ? 2 : 4;
  } else {
    defaults.ahead = size_of(problem.dtype()) == 2 && y.reach(1) > 4 ? 8 : 4;
    defaults.threads = 64;
  }
  return defaults;
}

Defaults channels_defaults(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const std::int64_t band = AxisRule{problem, Side::y}.reach(1);
  const int lanes = size_of(problem.dtype()) == 2 ? (band <= 2 ? 8 : 4) : x.step < 0.35 ? 4 : 2;
  const int minor = std::min(most_channel_lanes(problem), lanes);
  // A large problem has threads to spare.
  if (x.step >= 1 && x.step < 3.5 && band > 4 && problem.bytes() > 64 << 20)
    return {.minor = minor, .patch = 2, .ahead = x.step > 2 ? 2 : 4};
  const bool narrow = x.step >= 2 || (minor >= 4 && (x.step < 1 || problem.bytes() < 32 << 20));
  return {.minor = minor, .patch = narrow ? 1 : 2};
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const bool planar = problem.layout() == Layout::nchw;
  const Defaults defaults = planar ? planar_defaults(problem) : channels_defaults(problem);
  Space space;
  space.axis("loop_x", {1, 2, 4, 8}, defaults.patch);
  space.axis("rows_in_flight", {2, 4, 8}, defaults.ahead);
  space.axis("loop_minor", {1, 2, 4, 8}, defaults.minor);
  space.axis("tile_h", {4, 8, 16, 32, 64, 128},
             default_height(problem, device, defaults.patch * (planar ? 1 : defaults.minor)));
  space.axis("block_x", {64, 128}, defaults.threads);
  add_read_ahead(space, problem, device);

  space.require("a patch's band, and the rows in flight, fit in registers", [=](const Parameters& v) {
    const MarchShape c{problem, v};
    return c.span() + c.load + 2 <= kLongestChunk && c.registers() <= 190;
  });
  space.require("the blocks can be counted in 31 bits", [=](const Parameters& v) {
    return MarchShape{problem, v}.blocks() <= kMaxInt;
  });

  space.prefer([=](const Parameters& v) {
    const MarchShape c{problem, v};
    const bool good_patch = c.patch_x <= (planar ? 2 * vector_length(problem.output(), 3, c.patch_x) : 4);
    const bool little_halo =
        c.y.reach(c.height) <= std::max<std::int64_t>(c.height * c.y.inputs * 5 / 2 / c.y.outputs, 6);
    return c.good_vector(problem, v) && good_patch && c.patch_x < 2 * c.x.outputs && c.registers() <= 150 &&
           little_halo && c.blocks() >= device.processors && (planar || c.ahead <= 4) &&
           (v.at("read_ahead") == 0 || v.at("tile_h") <= 16);
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const MarchShape c{problem, v};
  const BandBuilder x{c.x, c.patch_x, c.load};
  const int chunk = chunk_for(std::max(x.span(), std::min(c.patch_x, 3)), c.unit(), kLongestChunk);
  if (chunk < x.span()) throw std::logic_error{"a band is longer than its estimate"};
  GpuKernel kernel{.name = "interpolate_march",
                   .file = "kernels/interpolate/march.cuh",
                   .constants = {{"kStore", c.planar ? vector_length(problem.output(), 3, c.patch_x) : 1}}};
  Recipe recipe;
  const Schedule y = write_schedule(c.y, c.height, c.ahead, problem.dtype(), kernel, recipe.constants);
  const InterpolateMarchParams params{.ahead = read_ahead(problem, v, c.blocks()),
                                      .input = strided_view(problem.input()),
                                      .output = strided_view(problem.output()),
                                      .grid = c.grid,
                                      .x = x.write(problem.dtype(), chunk, c.planar, recipe.constants),
                                      .y = y,
                                      .blocks_across = Divisor::of(c.blocks_across)};
  const GpuCall call{c.kernel(problem, params.x, chunk, kernel), {c.blocks()}, {c.threads}, y.shared_bytes};
  recipe.launches = {{.call = call,
                      .arguments = {Binding::input(), Binding::constants(), Binding::output()},
                      .parameters = bytes_of(params)}};
  return recipe;
}

}  // namespace

Family interpolate_march() {
  return {.name = "march",
          .operators = {"interpolate", "interpolate_backward"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
