// The space and launch of volume.cuh.

#include "kernels/interpolate/volume.cuh"

#include <algorithm>
#include <stdexcept>

#include "kernels/common/read_ahead.hpp"
#include "kernels/interpolate/across.hpp"
#include "kernels/interpolate/depth.hpp"

namespace ft {
namespace {

bool scatters(const AxisRule& z) { return z.op.mode == Mode::area ? z.outputs < z.inputs : z.op.backward; }

// What VolumeParams::ranges and pairs point to.
struct DepthTables {
  explicit DepthTables(const AxisRule& z)
      : ranges(z.outputs), pairs(2 * (scatters(z) ? z.inputs : z.outputs)) {
    const BandedMatrix matrix{z};
    int taken = 0;
    for (std::int64_t o = 0; o < z.outputs; ++o) {
      const std::span<const double> row = matrix.row(o);
      const int first = row.empty() ? taken : static_cast<int>(matrix.first(o));
      const int end = first + static_cast<int>(row.size());
      const bool in_reach =
          scatters(z) ? o < 2 || first >= ranges[o - 2].end : row.size() <= 2 && end >= taken;
      if (!in_reach) throw std::logic_error{"the depth needs more than two patches"};
      for (int slice = first; slice < end; ++slice)
        pairs[scatters(z) ? 2 * slice + (slice < taken ? 1 : 0) : 2 * o + 2 + slice - end] =
            row[slice - first];
      taken = std::max(taken, end);
      ranges[o] = {first, taken};
    }
  }

  std::vector<SliceRange> ranges;
  std::vector<double> pairs;
};

struct VolumeShape : AcrossShape {
  VolumeShape(const Problem& problem, const Problem& slice, const Parameters& v)
      : AcrossShape{slice, v, /*is_whole=*/false},
        y{problem, Side::y},
        patch_y{v.at("loop_y")},
        threads{problem, patch_grid(slice.output(), lanes, patch_y, patch_x), v} {
    x = {problem, Side::x};
  }

  [[nodiscard]] int sums() const { return patch_x * patch_y * lanes * sum_words; }

  // As much of each span as registers allow.
  [[nodiscard]] int chunk(std::int64_t span) const {
    const int most = std::min({48 / (patch_x * sum_words), 32 / words_per_load() * load, 24});
    return chunk_for(batch_length(span, most), load, most);
  }
  [[nodiscard]] int rows(std::int64_t span, int chunk) const {
    return batch_length(span, std::min(48 / (chunk / load * words_per_load()), 8));
  }

  AxisRule y;
  int patch_y;
  SegmentedGrid threads;
};

struct VolumeDefaults {
  VolumeDefaults(const Problem& problem, const Problem& slice, const DeviceInfo& device) {
    const AxisRule x{problem, Side::x};
    const AxisRule y{problem, Side::y};
    const bool small = problem.output().elements() < std::int64_t{8192} * device.processors;
    const int lanes = most_channel_lanes(slice);
    if (slice.layout() == Layout::nhwc) {
      minor = x.step > 1 ? std::min(lanes, 4) : lanes;
      across = lanes == 1 || (x.step < 1 && lanes < 8) ? 2 : 1;
      down = small ? 1 : 2;
    } else {
      across = x.step >= 3     ? 1
               : x.step >= 1.5 ? 2
               : x.step > 1    ? 4
                               : std::max(vector_length(slice.output(), 3, 4), 2);
      const double inputs = x.step * across;
      minor = inputs >= 8 && !x.op.is_linear()       ? 8
              : inputs >= (x.op.is_linear() ? 5 : 4) ? 4
              : inputs >= 3                          ? 2
                                                     : 1;
      if (x.step > 1 && across == 4) registers = 168;
    }
    if (x.is_sparse()) across = 1;
    if (x.is_sparse() && slice.layout() == Layout::nchw) minor = 1;
    if (y.is_sparse() || y.step >= 4) down = 1;
    depth = default_segment(problem, device, std::int64_t{across} * down * std::min(lanes, minor));
  }

  int across, minor, depth, down = 2, registers = 128;
};

Space space(const Problem& problem, const DeviceInfo& device) {
  const Problem slice = slice_of(problem);
  const VolumeDefaults defaults{problem, slice, device};
  Space space;
  space.axis("loop_x", {1, 2, 4, 8}, defaults.across);
  space.axis("loop_y", {1, 2, 4, 8}, defaults.down);
  space.axis("loop_minor", {1, 2, 4, 8}, defaults.minor);
  space.axis("tile_d", segment_lengths(), defaults.depth);
  space.axis("block_x", {64, 128}, 128);
  space.axis("max_registers", {64, 80, 96, 128, 168}, defaults.registers);
  add_read_ahead(space, problem, device);
  space.require("the patches fit in registers", [=](const Parameters& v) {
    return VolumeShape{problem, slice, v}.sums() <= 32;
  });
  space.require("the blocks can be counted in 31 bits", [=](const Parameters& v) {
    return VolumeShape{problem, slice, v}.threads.can_be_counted();
  });
  space.prefer([=](const Parameters& v) {
    const VolumeShape s{problem, slice, v};
    const bool good_patch = s.patch_x < 2 * s.x.outputs && s.patch_y < 2 * s.y.outputs &&
                            s.patch_x * s.x.reach(s.patch_x) <= 64 &&
                            s.patch_y * s.y.reach(s.patch_y) <= 48 &&
                            s.sums() * std::max(s.x.step * s.y.step, 1.0) >= 8;
    const int depth = v.at("tile_d");
    return s.good_vector(slice, v) && good_patch && depth <= 4 * defaults.depth &&
           2 * depth >= defaults.depth && v.at("block_x") == 128;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Problem slice = slice_of(problem);
  const VolumeShape s{problem, slice, v};
  const BandBuilder x{s.x, s.patch_x, s.load};
  const BandBuilder y{s.y, s.patch_y};
  const AxisRule z{problem, Side::z};
  const DepthTables depth{z};
  const int chunk = s.chunk(x.span());
  const int rows = s.rows(y.span(), chunk);
  Recipe recipe;
  const VolumeParams params{
      .ahead = read_ahead(problem, v, s.threads.blocks),
      .input = strided_view(slice.input()),
      .output = strided_view(slice.output()),
      .grid = s.threads.grid,
      .z = s.threads.segments,
      .x = x.write(problem.dtype(), chunk, s.planar, recipe.constants),
      .y = y.write(problem.dtype(), rows, false, recipe.constants),
      .ranges = append(depth.ranges, recipe.constants),
      .pairs = s.sum_words == 2
                   ? append(depth.pairs, recipe.constants)
                   : append(std::vector<float>(depth.pairs.begin(), depth.pairs.end()), recipe.constants)};
  const GpuKernel kernel =
      s.kernel(problem, params.x, chunk,
               {.name = "interpolate_volume",
                .file = "kernels/interpolate/volume.cuh",
                .constants = {{"kPatchY", s.patch_y},
                              {"kStore", s.planar ? vector_length(slice.output(), 3, s.patch_x) : 1},
                              {"kOneChunk", params.x.span == chunk},
                              {"kRows", rows},
                              {"kOneBatch", params.y.span == rows},
                              {"kScatter", scatters(z)},
                              {"kMaxRegisters", v.at("max_registers")}}});
  recipe.launches = {{.call = GpuCall{kernel, {s.threads.blocks}, {v.at("block_x")}},
                      .arguments = {Binding::input(), Binding::constants(), Binding::output()},
                      .parameters = bytes_of(params)}};
  return recipe;
}

}  // namespace

Family interpolate_volume() {
  return {.name = "volume",
          .operators = {"interpolate", "interpolate_backward"},
          .why_unsupported = why_not_weighted_volume,
          .space = space,
          .lower = lower};
}

}  // namespace ft
