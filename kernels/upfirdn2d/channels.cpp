// The space and launch of channels.cuh.

#include "kernels/upfirdn2d/channels.cuh"
#include "core/arithmetic.hpp"
#include "kernels/common/read_ahead.hpp"
#include "kernels/common/views.hpp"
#include "kernels/upfirdn2d/patch.hpp"

namespace ft {
namespace {

Patch patch_of(const Problem& problem, const Parameters& v) {
  return {problem, v.at("loop_x"), v.at("loop_y")};
}

int most_lanes(const Problem& problem) {
  return std::min(vector_length(problem.input(), 1, 8), vector_length(problem.output(), 1, 8));
}

std::int64_t threads(const Problem& problem, const Parameters& v) {
  const Patch patch = patch_of(problem, v);
  return problem.output().planes() / v.at("loop_minor") *
         ceil_div(problem.output().height(), patch.y.outputs) *
         ceil_div(problem.output().width(), patch.x.outputs);
}

// Roughly. An input takes a few for its bounds and its address, and one to convert each lane.
std::int64_t instructions(const Patch& patch, int lanes) {
  return patch.operations() * lanes + std::int64_t{patch.x.inputs} * patch.y.inputs * (8 + lanes);
}

// An H100 runs over 100 KiB of code at a third of the speed, and an instruction has 16 bytes.
constexpr std::int64_t kMaxInstructions = 5600;

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (auto why = why_not_channels_last(problem)) return why;
  return why_no_patch(problem, 64, 144);
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<Upfirdn2d>();
  const int minor = std::min(most_lanes(problem), size_of(problem.dtype()) == 2 ? 4 : 2);
  const int across = loop_for(op.x, op.x.down > op.x.up && op.x.taps <= 6 ? 1 : 2);
  int down = loop_for(op.y, op.y.down > op.y.up ? 4 : 8);
  // A small problem needs threads more than it needs high patches.
  while (down > 2 && threads(problem, {{"loop_minor", minor}, {"loop_x", across}, {"loop_y", down}}) <
                         200 * std::int64_t{device.processors})
    down /= 2;
  Space space;
  space.axis("loop_minor", {1, 2, 4, 8}, minor);
  space.axis("loop_x", {1, 2, 4, 8}, across);
  space.axis("loop_y", {1, 2, 4, 8, 16}, down);
  space.axis("block_x", {64, 128, 256}, 128);
  add_read_ahead(space, problem, device, /*busy=*/size_of(problem.dtype()) == 2);

  space.require("loop_minor channels are one aligned access",
                [=](const Parameters& v) { return v.at("loop_minor") <= most_lanes(problem); });
  space.require("the patch fits in registers and unrolls in reasonable time", [=](const Parameters& v) {
    const Patch patch = patch_of(problem, v);
    const int lanes = v.at("loop_minor");
    return patch.registers(lanes) <= kMaxRegisters && patch.operations() * lanes <= kMaxOperations &&
           patch.x.inputs * patch.y.inputs <= 1200;
  });
  space.require("the patches can be counted in 31 bits",
                [=](const Parameters& v) { return threads(problem, v) < kMaxInt - 256; });

  space.advise([=](const Parameters& v) {
    return instructions(patch_of(problem, v), v.at("loop_minor")) <= kMaxInstructions;
  });
  space.prefer([=](const Parameters& v) {
    const Patch patch = patch_of(problem, v);
    const int lanes = v.at("loop_minor");
    const int outputs = lanes * patch.x.outputs * patch.y.outputs;
    return lanes * 2 >= most_lanes(problem) && outputs >= 4 * lanes && outputs <= 256 &&
           patch.operations() * lanes <= 3000 && patch.x.outputs <= patch.y.outputs * 2 &&
           patch.y.outputs < 2 * problem.output().height();
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Patch patch = patch_of(problem, v);
  const ChannelsParams params{.ahead = read_ahead(problem, v, ceil_div(threads(problem, v), v.at("block_x"))),
                              .input = channels_view(problem.input()),
                              .output = channels_view(problem.output()),
                              .gain = patch.op.gain,
                              .first_x = patch.x.first,
                              .first_y = patch.y.first,
                              .groups = Divisor::of(problem.output().channels() / v.at("loop_minor")),
                              .patches_x = Divisor::of(ceil_div(problem.output().width(), patch.x.outputs)),
                              .patches_y = Divisor::of(ceil_div(problem.output().height(), patch.y.outputs)),
                              .batch = static_cast<int>(problem.output().batch())};
  const GpuCall call{.kernel = patch.kernel("channels", {{"kLanes", v.at("loop_minor")}}),
                     .grid = {ceil_div(threads(problem, v), v.at("block_x"))},
                     .block = {v.at("block_x")}};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family upfirdn2d_channels() {
  return {.name = "channels",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
