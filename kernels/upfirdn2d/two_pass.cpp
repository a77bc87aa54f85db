// The space and launches of two_pass.cuh. Both passes have runs of loop_y.

#include "kernels/upfirdn2d/two_pass.cuh"

#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/patch.hpp"

namespace ft {
namespace {

struct Pass {
  Pass(const Problem& problem, const Parameters& v, bool is_across)
      : across{is_across},
        patch{problem, v.at("loop_y"), v.at("loop_y")},
        source{across ? between_passes(problem) : problem.input()},
        target{across ? problem.output() : between_passes(problem)},
        lanes{std::min({v.at("loop_minor"), most_channel_lanes(problem), 16 / size_of(source.dtype)})},
        grid{patch_grid(target, lanes, across ? 1 : patch.y.outputs, across ? patch.x.outputs : 1)} {}

  bool across;
  Patch patch;
  Tensor source, target;
  int lanes;
  PatchGrid grid;
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  if (op.filter != FilterForm::separable || op.x.taps <= 16)
    return "it is for separable filters of over 16 taps";
  if (auto why = why_not_channels_last(problem)) return why;
  if (problem.input().width() * problem.input().channels() >= kIntReach)
    return "it keeps a row's length in 30 bits";
  const std::int64_t longest = problem.dtype() == DType::float64 ? 72 : 160;
  return why_no_patch(problem, longest, longest);
}

Space space(const Problem& problem, const DeviceInfo& /*device*/) {
  const auto& op = problem.as<Upfirdn2d>();
  Space space;
  space.axis("loop_minor", {1, 2, 4}, std::min(most_channel_lanes(problem), 2));
  space.axis("loop_y", {1, 2, 4, 8, 16}, loop_for(op.y, op.y.down > op.y.up ? 8 : 16));
  space.axis("block_x", {64, 128, 256}, 128);
  space.require("a run fits in registers and unrolls in reasonable time", [=](const Parameters& v) {
    const Pass pass{problem, v, false};
    const std::int64_t sums = std::max(pass.patch.x.outputs, pass.patch.y.outputs) * pass.lanes;
    return (op.x.taps + sums) * size_of(pass.target.dtype) / 4 <= kMaxRegisters &&
           sums * ceil_div(op.x.taps, std::min(op.x.up, op.y.up)) <= kMaxOperations;
  });
  space.require("the runs can be counted in 31 bits", [=](const Parameters& v) {
    return std::max(Pass{problem, v, false}.grid.patches, Pass{problem, v, true}.grid.patches) <
           kMaxInt - 256;
  });
  space.prefer([=](const Parameters& v) { return Pass{problem, v, false}.patch.y.outputs >= 4; });
  return space;
}

Launch launch_of(const Pass& pass, int threads, Binding source, Binding target) {
  const FilterPassParams params{.source = channels_view(pass.source),
                                .target = channels_view(pass.target),
                                .gain = pass.patch.op.gain,
                                .first = (pass.across ? pass.patch.x : pass.patch.y).first,
                                .groups = pass.grid.channels.fast,
                                .runs_x = pass.grid.x.fast,
                                .runs_y = pass.grid.y.fast,
                                .batch = static_cast<int>(pass.target.batch())};
  const GpuCall call{
      .kernel = pass.patch.kernel("two_pass", {{"kAcross", pass.across}, {"kLanes", pass.lanes}}),
      .grid = {ceil_div(pass.grid.patches, threads)},
      .block = {threads}};
  return {.call = call, .arguments = {source, Binding::input(1), target}, .parameters = bytes_of(params)};
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  return {
      .launches = {launch_of({problem, v, false}, v.at("block_x"), Binding::input(), Binding::workspace()),
                   launch_of({problem, v, true}, v.at("block_x"), Binding::workspace(), Binding::output())},
      .workspace_bytes = between_passes(problem).bytes()};
}

}  // namespace

Family upfirdn2d_two_pass() {
  return {.name = "two_pass",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
