#include "kernels/upfirdn2d/patch.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <numeric>

#include "core/arithmetic.hpp"
#include "kernels/common/views.hpp"

namespace ft {
namespace {

std::int64_t period(const FirAxis& axis) { return axis.up / std::gcd(axis.up, axis.down); }

}  // namespace

PatchAxisShape::PatchAxisShape(const FirAxis& axis, int loop)
    : outputs{static_cast<int>(loop * period(axis))},
      first{static_cast<int>(ceil_div(-axis.before, axis.up))},
      phase{static_cast<int>(floor_mod(axis.before, axis.up))},
      inputs{static_cast<int>(
          std::max<std::int64_t>(floor_div((outputs - 1) * axis.down + axis.taps - 1 - phase, axis.up), 0) +
          1)},
      step{static_cast<int>(outputs * axis.down / axis.up)} {}

Patch::Patch(const Problem& problem, int loop_x, int loop_y)
    : op{problem.as<Upfirdn2d>()},
      dtype{problem.dtype()},
      filter_type{filter_dtype(problem)},
      x{op.x, loop_x},
      y{op.y, loop_y} {}

Patch Patch::of_outputs(const Problem& problem, int across, int down) {
  const auto& op = problem.as<Upfirdn2d>();
  return {problem, static_cast<int>(across / period(op.x)), static_cast<int>(down / period(op.y))};
}

std::int64_t Patch::operations() const {
  const std::int64_t along_x = ceil_div(op.x.taps, op.x.up);
  const std::int64_t along_y = ceil_div(op.y.taps, op.y.up);
  if (op.filter == FilterForm::separable) return x.outputs * (y.inputs * along_x + y.outputs * along_y);
  return along_x * along_y * x.outputs * y.outputs;
}

std::int64_t Patch::registers(int lanes) const {
  const std::int64_t open_rows = std::min<std::int64_t>(ceil_div(op.y.taps, op.y.down), y.outputs);
  return (op.filter_taps() + (open_rows * x.outputs + x.inputs) * lanes) * size_of(accumulator(dtype)) / 4;
}

GpuKernel Patch::kernel(const std::string& family,
                        const std::vector<std::pair<std::string, int>>& more) const {
  GpuKernel kernel{.name = "upfirdn2d_" + family,
                   .file = fmt::format("kernels/upfirdn2d/{}.cuh", family),
                   .constants = {{"kType", static_cast<int>(dtype)},
                                 {"kFilterType", static_cast<int>(filter_type)},
                                 {"kForm", static_cast<int>(op.filter)},
                                 {"kFlip", op.flip_filter},
                                 {"kUpX", op.x.up},
                                 {"kUpY", op.y.up},
                                 {"kDownX", op.x.down},
                                 {"kDownY", op.y.down},
                                 {"kTapsX", op.x.taps},
                                 {"kTapsY", op.y.taps},
                                 {"kPhaseX", x.phase},
                                 {"kPhaseY", y.phase},
                                 {"kPatchX", x.outputs},
                                 {"kPatchY", y.outputs}}};
  kernel.constants.insert(kernel.constants.end(), more.begin(), more.end());
  return kernel;
}

TileCut::TileCut(const PlanarView& output, const Patch& patch, std::int64_t wanted_x, std::int64_t wanted,
                 std::int64_t most, std::int64_t lanes) {
  const std::int64_t across = ceil_div(output.width, patch.x.outputs);
  const std::int64_t down = ceil_div(output.height, patch.y.outputs);
  patches_x = even_part(across, wanted_x);
  patches_y = fullest_share(down, patches_x * lanes, wanted * lanes, most * lanes);
  if (patches_x == across && patches_y == down) {
    planes = fullest_share(std::max(output.planes, 1), across * down * lanes, wanted * lanes, most * lanes);
  }
  tiles_x = ceil_div(across, patches_x);
  tiles_y = ceil_div(down, patches_y);
  tiles = tiles_x * tiles_y * ceil_div(output.planes, planes);
}

std::optional<std::string> why_no_patch(const Problem& problem, std::int64_t max_taps_per_axis,
                                        std::int64_t max_weights) {
  constexpr std::int64_t kMaxSmallFactor = 8;
  const auto& op = problem.as<Upfirdn2d>();
  for (const FirAxis& axis : {op.x, op.y}) {
    if (std::max(axis.up, axis.down) > kMaxSmallFactor)
      return fmt::format("it takes factors up to {}", kMaxSmallFactor);
    if (axis.taps > max_taps_per_axis)
      return fmt::format("it takes up to {} taps along an axis", max_taps_per_axis);
    if (std::max(std::abs(axis.before), std::abs(axis.after)) >= kIntReach)
      return "it keeps the padding in 32 bits";
  }
  if (op.filter_taps() > max_weights) return fmt::format("it takes up to {} taps", max_weights);
  return {};
}

int loop_for(const FirAxis& axis, int outputs) {
  return static_cast<int>(std::bit_ceil(static_cast<unsigned>(ceil_div(outputs, period(axis)))));
}

}  // namespace ft
