// The space and launch of march.cuh.
//
// tile_h is a strip's height in rows of the higher tensor, and loop_y the rows in flight.

#include <stdexcept>

#include "kernels/common/read_ahead.hpp"
#include "kernels/interpolate/across.hpp"
#include "kernels/interpolate/march_params.cuh"
#include "kernels/interpolate/schedule.hpp"

namespace ft {
namespace {

constexpr int kLongestChunk = 48;

struct Columns : AcrossShape {
  Columns(const Problem& problem, const Parameters& v)
      : AcrossShape{problem, v},
        y{problem, Side::y},
        ahead{v.at("loop_y")},
        threads{v.at("block_x")},
        height{strip_outputs(y, v.at("tile_h"))},
        grid{patch_grid(problem.output, lanes, y.outputs, patch_x)},
        abreast{ceil_div(grid.x.size * (planar ? 1 : grid.channels.size), threads)} {}

  // An estimate, at most two inputs and a vector short.
  [[nodiscard]] std::int64_t span() const { return x.reach(patch_x) + load - 1; }
  [[nodiscard]] std::int64_t registers() const {
    return span() * patch_x * sum_words + ahead * ceil_div(span(), load) * words_per_load() +
           std::int64_t{5} * patch_x * lanes * sum_words;
  }
  [[nodiscard]] std::int64_t blocks() const {
    return ceil_div(grid.patches, abreast * threads) * abreast * ceil_div(y.outputs, height);
  }

  AxisRule y;
  int ahead;
  std::int64_t threads, height;
  PatchGrid grid;
  std::int64_t abreast;
};

std::optional<std::string> refusal(const Problem& problem) {
  if (std::max(AxisRule{problem, Side::x}.reach(1), AxisRule{problem, Side::y}.reach(1)) > 32)
    return "it is for short bands";
  return march_refusal({problem, Side::y});
}

// Shrinking, where so few outputs share an input that a patch costs no more.
bool shares_little(const Problem& problem) {
  const AxisRule y{problem, Side::y};
  if (y.step < 1) return false;
  if (!y.op.backward && !y.op.antialias) return static_cast<double>(y.reach(1)) <= 1.5 * y.step;
  const bool cheap_loads =
      problem.layout() == Layout::nhwc || (problem.input.vector_bytes(3) == 16 && problem.bytes() < 16 << 20);
  return y.op.mode == Mode::bilinear && y.reach(1) <= 8 && cheap_loads;
}

// A march takes a few microseconds to get going, and narrow rows leave its warps ragged.
bool suits(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const std::int64_t band = AxisRule{problem, Side::y}.reach(1);
  const bool planar = problem.layout() == Layout::nchw;
  if (x.op.is_nearest() || x.step == 1 || shares_little(problem)) return false;
  if (planar && band <= 4 && problem.output.width() < 24) return false;
  const bool light = size_of(problem.dtype()) > 2 && !x.op.antialias && (planar || band < 8);
  return problem.bytes() >= (light ? 6 : 3) << 20;
}

// Growing, short strips keep the writes in order. Shrinking, high ones save halo, as long as threads are left
// for every multiprocessor.
int default_height(const Problem& problem, const DeviceInfo& device, int thread_width) {
  const AxisRule y{problem, Side::y};
  const bool planar = problem.layout() == Layout::nchw;
  if (y.step < 1)
    return (y.step < 0.35 || y.op.antialias) && problem.output.vector_bytes(planar ? 3 : 1) >= 8 ? 16 : 8;
  const std::int64_t thread_rows = problem.output.planes() * problem.output.width() / thread_width * y.inputs;
  int height = y.op.mode == Mode::bicubic ? (most_channel_lanes(problem) == 1 ? 32 : 64)
               : y.step < 5               ? 16
                                          : 64;
  while (height > std::max(4 * y.step, 8.0) && thread_rows / height < 300 * std::int64_t{device.processors})
    height /= 2;
  return height;
}

struct Wishes {
  int minor, patch, ahead = 4, threads = 128;
};

// A wider patch loads less twice, but takes registers and leaves fewer threads.
Wishes planar_wishes(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const AxisRule y{problem, Side::y};
  Wishes wishes{.minor = x.step >= 2 ? 4 : x.step >= 0.5 ? 2 : 1, .patch = x.step >= 3 ? 1 : 2};
  if (x.step < 1.5) wishes.patch = std::max(vector_length(problem.output, 3, 4), 2);
  if (y.step < 1) {
    wishes.ahead = wishes.patch == 4 ? 2 : 4;
  } else {
    wishes.ahead = size_of(problem.dtype()) == 2 && y.reach(1) > 4 ? 8 : 4;
    wishes.threads = 64;
  }
  return wishes;
}

Wishes channels_wishes(const Problem& problem) {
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
  const Wishes wishes = planar ? planar_wishes(problem) : channels_wishes(problem);
  Space space;
  space.axis("loop_x", {1, 2, 4, 8}, wishes.patch);
  space.axis("loop_y", {2, 4, 8}, wishes.ahead);
  space.axis("loop_minor", {1, 2, 4, 8}, wishes.minor);
  space.axis("tile_h", {4, 8, 16, 32, 64, 128},
             default_height(problem, device, wishes.patch * (planar ? 1 : wishes.minor)));
  space.axis("block_x", {64, 128}, wishes.threads);
  add_read_ahead(space, problem, device);

  space.require("a patch's band, and the rows in flight, fit in registers", [=](const Parameters& v) {
    const Columns c{problem, v};
    return c.span() + c.load + 2 <= kLongestChunk && c.registers() <= 190;
  });
  space.require("the blocks can be counted in 31 bits", [=](const Parameters& v) {
    return Columns{problem, v}.blocks() <= kMaxInt;
  });

  space.prefer([=](const Parameters& v) {
    const Columns c{problem, v};
    const bool good_patch = c.patch_x <= (planar ? 2 * vector_length(problem.output, 3, c.patch_x) : 4);
    const bool little_halo =
        c.y.reach(c.height) <= std::max<std::int64_t>(c.height * c.y.inputs * 5 / 2 / c.y.outputs, 6);
    return c.good_vector(problem, v) && good_patch && c.patch_x < 2 * c.x.outputs && c.registers() <= 150 &&
           little_halo && c.blocks() >= device.processors && (planar || c.ahead <= 4) &&
           (v.at("read_ahead") == 0 || v.at("tile_h") <= 16);
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Columns c{problem, v};
  const BandBuilder x{c.x, c.patch_x, c.load};
  const int chunk = chunk_for(std::max(x.span(), std::min(c.patch_x, 3)), c.load, kLongestChunk);
  if (chunk < x.span()) throw std::logic_error{"a band is longer than its estimate"};
  GpuKernel kernel{.name = "resize_march",
                   .file = "kernels/interpolate/march.cuh",
                   .constants = {{"kStore", c.planar ? vector_length(problem.output, 3, c.patch_x) : 1}}};
  Recipe recipe;
  const Schedule y = write_schedule(c.y, c.height, c.ahead, problem.dtype(), kernel, recipe.constants);
  const ResizeMarchParams params{.ahead = read_ahead(problem, v, c.blocks()),
                                 .input = strided_view(problem.input),
                                 .output = strided_view(problem.output),
                                 .grid = c.grid,
                                 .x = x.write(problem.dtype(), chunk, c.planar, recipe.constants),
                                 .y = y,
                                 .abreast = Divisor::of(c.abreast)};
  const GpuCall call{c.kernel(problem, params.x, chunk, kernel), {c.blocks()}, {c.threads}, y.shared_bytes};
  recipe.launches = {{.call = call, .parameters = bytes_of(params), .weights = Operand::constants}};
  return recipe;
}

}  // namespace

Family resize_march() {
  return {.name = "march",
          .sources = {"kernels/interpolate/march.cpp", "kernels/interpolate/march.cuh"},
          .serves = is_weighted_resize,
          .refusal = refusal,
          .suits = suits,
          .space = space,
          .lower = lower};
}

}  // namespace ft
