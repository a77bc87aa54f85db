// The space and launch of direct.cuh.

#include "kernels/upfirdn2d/direct.cuh"
#include "core/arithmetic.hpp"
#include "kernels/common/read_ahead.hpp"
#include "kernels/common/views.hpp"
#include "kernels/upfirdn2d/patch.hpp"

namespace ft {
namespace {

Patch patch_of(const Problem& problem, const Parameters& v) {
  return {problem, v.at("loop_x"), v.at("loop_y")};
}

std::int64_t patches(const Problem& problem, const Patch& patch) {
  return planar_views(problem).output.planes * ceil_div(problem.output().height(), patch.y.outputs) *
         ceil_div(problem.output().width(), patch.x.outputs);
}

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (auto why = why_not_planar(problem)) return why;
  if (problem.output().vector_bytes(3) < 4 || problem.input().vector_bytes(3) < 4)
    return "it needs rows aligned to 4 bytes";
  return why_no_patch(problem, 24, 81);
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<Upfirdn2d>();
  const int size = size_of(problem.dtype());
  const bool shrinks = op.x.down > op.x.up;
  const bool aligned =
      problem.input().vector_bytes(3) == 16 && problem.output().vector_bytes(3) >= (shrinks ? 8 : 16);
  const int across =
      std::min(16 / size / (shrinks ? 2 : 1), aligned ? 8 : 2) / (problem.bytes() < 3 << 20 ? 2 : 1);
  // A patch should not overhang a small plane, nor leave it one thread.
  const std::int64_t height = problem.output().height();
  int down = aligned || height < 16 ? 4 : 8;
  if (height < 16 ? height % 4 != 0 : shrinks) down = 2;
  if (height <= 4) down = 1;
  Space space;
  space.axis("loop_x", {1, 2, 4, 8}, loop_for(op.x, std::max(across, 1)));
  space.axis("loop_y", {1, 2, 4, 8, 16}, loop_for(op.y, down));
  space.axis("block_x", {64, 128, 256}, 128);
  add_read_ahead(space, problem, device);

  space.require("the patch fits in registers and unrolls in reasonable time", [=](const Parameters& v) {
    const Patch patch = patch_of(problem, v);
    return patch.registers(1) <= kMaxRegisters && patch.operations() <= kMaxOperations;
  });
  space.require("the patches can be counted in 31 bits",
                [=](const Parameters& v) { return patches(problem, patch_of(problem, v)) < kMaxInt - 256; });

  // A patch's row should be one or two accesses: with more, each leaves gaps between its lanes.
  space.prefer([=](const Parameters& v) {
    const Patch patch = patch_of(problem, v);
    return patch.x.step <= 2 * vector_length(problem.input(), 3, patch.x.step) &&
           (patch.x.outputs <= 2 * vector_length(problem.output(), 3, patch.x.outputs) ||
            v.at("loop_x") == 1) &&
           std::max(patch.x.step, patch.x.outputs) * size >= 8 &&
           patch.y.outputs < 2 * problem.output().height() && patch.operations() <= 3000 &&
           patch.x.outputs * patch.y.outputs >= 4;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Patch patch = patch_of(problem, v);
  const PlanarViews views = planar_views(problem);
  const int load = vector_length(problem.input(), 3, patch.x.step);
  const DirectParams params{
      .ahead = read_ahead(problem, v, ceil_div(patches(problem, patch), v.at("block_x"))),
      .input = views.input,
      .output = views.output,
      .gain = patch.op.gain,
      .first_x = patch.x.first,
      .first_y = patch.y.first,
      .patches_x = Divisor::of(ceil_div(views.output.width, patch.x.outputs)),
      .patches_y = Divisor::of(ceil_div(views.output.height, patch.y.outputs))};
  const GpuCall call{
      .kernel = patch.kernel("direct", {{"kLoad", load},
                                        {"kLead", floor_mod(patch.x.first, load)},
                                        {"kStore", vector_length(problem.output(), 3, patch.x.outputs)}}),
      .grid = {ceil_div(patches(problem, patch), v.at("block_x")), views.batches},
      .block = {v.at("block_x")}};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family upfirdn2d_direct() {
  return {.name = "direct",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
