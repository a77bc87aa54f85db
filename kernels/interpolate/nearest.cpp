// The forward of the nearest modes: the space and launch of nearest.cuh.

#include "kernels/interpolate/nearest.cuh"
#include "kernels/common/read_ahead.hpp"
#include "kernels/common/views.hpp"
#include "kernels/interpolate/bands.hpp"

namespace ft {
namespace {

NearestParams params_of(const Problem& problem, const ReadAhead& ahead, const PatchGrid& grid) {
  const auto axis = [&](Side side) {
    const AxisRule rule{problem, side};
    return NearestAxis{static_cast<float>(rule.scale), rule.op.mode == Mode::nearest_exact ? 0.5F : 0,
                       static_cast<int>(rule.inputs - 1)};
  };
  return {ahead,        strided_view(problem.input()), strided_view(problem.output()), grid, axis(Side::x),
          axis(Side::y)};
}

// loop_x and loop_minor are upper limits, which alignment may lower.
int lanes(const Problem& problem, const Parameters& v) {
  return std::min(v.at("loop_minor"), most_channel_lanes(problem));
}

int columns(const Problem& problem, const Parameters& v) {
  return problem.layout() == Layout::nhwc ? 1 : vector_length(problem.output(), 3, v.at("loop_x"));
}

PatchGrid grid_of(const Problem& problem, const Parameters& v) {
  return patch_grid(problem.output(), lanes(problem, v), v.at("loop_y"), columns(problem, v));
}

// A small problem needs all the threads that it can get. Planar patches that grow much, or whose stores are
// short, spread their set-up over more rows.
int default_rows(const Problem& problem, const DeviceInfo& device) {
  if (problem.output().elements() < std::int64_t{2048} * device.processors) return 1;
  if (problem.layout() == Layout::nhwc) return 2;
  if (AxisRule{problem, Side::y}.step < 0.35) return 8;
  return problem.output().vector_bytes(3) < 16 ? 4 : 2;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  Space space;
  space.axis("loop_x", {1, 2, 4, 8}, 8);
  space.axis("loop_y", {1, 2, 4, 8, 16}, default_rows(problem, device));
  space.axis("loop_minor", {1, 2, 4, 8}, 8);
  space.axis("block_x", {64, 128, 256}, 256);
  add_read_ahead(space, problem, device);
  space.require("the blocks can be counted in 31 bits",
                [=](const Parameters& v) { return grid_of(problem, v).patches / v.at("block_x") < kMaxInt; });
  space.prefer([=](const Parameters& v) {
    return std::min(v.at("loop_x"), v.at("loop_minor")) * size_of(problem.dtype()) >= 8 &&
           columns(problem, v) * v.at("loop_y") <= 64;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const PatchGrid grid = grid_of(problem, v);
  const std::int64_t blocks = ceil_div(grid.patches, v.at("block_x"));
  const NearestParams params = params_of(problem, read_ahead(problem, v, blocks), grid);
  const GpuCall call{.kernel = {.name = "interpolate_nearest",
                                .file = "kernels/interpolate/nearest.cuh",
                                .constants = {{"kType", static_cast<int>(problem.dtype())},
                                              {"kWideIndex", needs_wide_index(problem)},
                                              {"kChannelsFirst", problem.layout() == Layout::nhwc},
                                              {"kPatchX", columns(problem, v)},
                                              {"kPatchY", v.at("loop_y")},
                                              {"kLanes", lanes(problem, v)}}},
                     .grid = {blocks},
                     .block = {v.at("block_x")}};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family interpolate_nearest() {
  return {.name = "nearest",
          .operators = {"interpolate"},
          .why_unsupported = why_not_nearest,
          .space = space,
          .lower = lower};
}

}  // namespace ft
