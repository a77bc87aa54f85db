// The space and launches of tensor_core.cuh.
//
// A strip is `blocks_x` blocks wide, and a segment has up to tile_h output rows, evened out to the plane.

#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_lrelu/launch.hpp"
#include "kernels/filtered_lrelu/strip.cuh"

namespace ft {
namespace {

const std::vector<int> kStripBlocks{4, 6, 8, 10};
const std::vector<int> kSegmentRows{32, 64, 128, 256, 512, 1024};

// Where words of two elements can move.
int vector_of(const Tensor& tensor) { return tensor.vector_bytes(3) >= 4 ? 2 : 1; }

struct StripAxes : LreluShape {
  explicit StripAxes(const Problem& problem)
      : LreluShape{problem},
        load_vector{vector_of(problem.input())},
        store_vector{vector_of(problem.output())},
        x{axis(params.x, up.taps_x, down.taps_x, load_vector, store_vector, 8, 0)},
        y{axis(params.y, up.taps_y, down.taps_y, 1, 1, 16, 8)} {}

  // The middle image is cut at multiples of `unit` outputs from the state's origin. The cut before the first
  // output is made, but for `free` outputs, whose earlier terms are all zero.
  [[nodiscard]] StripAxis axis(const LreluAxis& whole, int up_taps, int down_taps, int loaded, int stored,
                               int unit, int free) const {
    const std::int64_t origin = round_up(ceil_div(whole.down_pad, down.factor), stored);
    const std::int64_t first = floor_div(origin > 0 ? free - origin : -origin, unit) * unit;
    const std::int64_t middle = first * down.factor;
    const std::int64_t input = floor_div(ceil_div(middle - whole.up_pad, up.factor), loaded) * loaded;
    return {.input = static_cast<int>(input),
            .middle = static_cast<int>(middle),
            .output = static_cast<int>(origin + first),
            .up_shift = static_cast<int>(up.factor * input + whole.up_pad - middle),
            .down_shift = static_cast<int>(whole.down_pad - down.factor * origin),
            .up_taps = up_taps,
            .down_taps = down_taps};
  }

  [[nodiscard]] StripShape shape(int blocks) const {
    return {up.factor, down.factor, blocks, up.kind == kFull, down.kind == kFull, gate};
  }
  [[nodiscard]] std::int64_t strips(int blocks) const {
    return ceil_div(params.x.output - x.output, std::int64_t{8} * shape(blocks).output_groups());
  }
  // The steps of a strip that is one segment, less the first.
  [[nodiscard]] std::int64_t later_steps() const {
    return std::max<std::int64_t>(ceil_div(params.y.output - y.output - 8, 16), 1);
  }
  [[nodiscard]] std::int64_t segments(int rows) const { return ceil_div(later_steps(), rows / 16); }
  [[nodiscard]] int up_rows() const {
    return up.kind == kFull ? FirPass{2, 1, up.taps_y, y.up_shift}.span(2) : 1;
  }

  // Roughly.
  [[nodiscard]] int registers(int blocks) const {
    const int going_up = up.kind == kFull ? 8 * up_rows() : 6 * up.factor + 3 * blocks;
    const int going_down =
        down.kind == kFull ? 4 * (down.taps_x + blocks) : 8 * down.factor + 2 * down.factor * blocks;
    return going_up + going_down + (adds_bias ? shape(blocks).input_groups() : 0) + 56;
  }

  int load_vector, store_vector;
  StripAxis x, y;
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (size_of(problem.dtype()) != 2) return "the tensor cores take 16-bit types";
  if (auto reason = why_planes_too_large(problem)) return reason;
  const StripAxes s{problem};
  const auto& op = problem.as<FilteredLrelu>();
  for (const LreluStage& stage : {s.up, s.down}) {
    if (stage.factor != 2 && (stage.factor != 4 || stage.kind == kFull))
      return "it takes factors of 2, and of 4 with a separable filter";
  }
  for (const StripAxis& axis : {s.x, s.y}) {
    if (axis.up_taps - axis.up_shift > 8 * s.up.factor + 1 ||
        axis.down_taps - axis.down_shift > 9 * s.down.factor)
      return "a filter is longer than its band";
  }
  if (s.up.kind == kFull && s.up.weights() > 256) return "the filter of its repairs would be too long";
  if (s.down.kind == kFull && (s.x.down_shift != 0 || s.down.weights() > 256))
    return "a 2-D down filter must start at a block, and have up to 256 taps";
  if (auto reason = why_rows_not_contiguous(problem, kStateColumns)) return reason;
  if (op.slope > 1) return "its activation needs a slope of at most 1";
  if (op.gain < 0x1p-4) return "the gain is part of the weights, and would make them too small";
  const double largest = facts(problem.dtype()).largest * (op.slope > 0 ? op.slope : 1);
  if (op.forward() && op.clamp > largest / 2) return "the clamp could hide an overflow";
  return {};
}

struct Defaults {
  int blocks = 8, rows = 128, warps = 12;
};

int registers_with(int warps) { return std::min(2048 / warps / 8 * 8, 255); }

// The strip that makes the fewest blocks, and the longest segments that still even out the multiprocessors.
Defaults defaults_for(const Problem& problem, const DeviceInfo& device) {
  Defaults best;
  if (why_unsupported(problem)) return best;
  const StripAxes s{problem};
  double least = std::numeric_limits<double>::infinity();
  for (const int blocks : kStripBlocks) {
    if (blocks * s.down.factor > 32) continue;  // it would spill registers
    const int warps = s.registers(blocks) <= registers_with(12) ? 12 : 8;
    for (const int rows : kSegmentRows) {
      const auto tasks = static_cast<double>(s.planes() * s.strips(blocks) * s.segments(rows));
      const auto steps = static_cast<double>(ceil_div(s.later_steps(), s.segments(rows)));
      const double cost = (tasks + 0.7 * warps * device.processors) * (steps + 2) *
                          (blocks + (s.down.kind == kFull ? 1 : 2)) * (warps == 8 ? 1.1 : 1);
      if (cost >= least) continue;
      least = cost;
      best = {blocks, rows, warps};
    }
  }
  return best;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const Defaults defaults = defaults_for(problem, device);
  Space space;
  space.axis("blocks_x", kStripBlocks, defaults.blocks);
  space.axis("tile_h", kSegmentRows, defaults.rows);
  space.axis("max_registers", {128, 168, 255}, registers_with(defaults.warps));
  space.require("the tensor cores take these types from sm_80 on",
                [capable = device.capability() >= 80](const Parameters&) { return capable; });
  space.require("the segments can be counted in 31 bits", [=](const Parameters& v) {
    const StripAxes s{problem};
    return static_cast<double>(s.planes()) *
               static_cast<double>(s.strips(v.at("blocks_x")) * s.segments(v.at("tile_h"))) <=
           kMaxInt;
  });
  space.prefer([=](const Parameters& v) {
    const int spare = v.at("max_registers") - StripAxes{problem}.registers(v.at("blocks_x"));
    return spare >= -16 && spare <= 104 && v.at("tile_h") >= defaults.rows / 4;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const StripAxes s{problem};
  const int blocks = v.at("blocks_x");
  const std::int64_t steps = ceil_div(s.later_steps(), s.segments(v.at("tile_h")));
  const std::int64_t segments = ceil_div(s.later_steps(), steps);
  const std::int64_t parts = s.strips(blocks) * segments;
  const LreluStripParams params{.common = s.params,
                                .x = s.x,
                                .y = s.y,
                                .strips = Divisor::of(s.strips(blocks)),
                                .segments = Divisor::of(segments),
                                .channels = Divisor::of(problem.shape()[1]),
                                .segment_steps = static_cast<int>(steps)};
  const auto& op = problem.as<FilteredLrelu>();
  const GpuCall call{.kernel = lrelu_kernel(problem, "tensor_core",
                                            {{"kUp", s.up.factor},
                                             {"kDown", s.down.factor},
                                             {"kBlocks", blocks},
                                             {"kUpRows", s.up_rows()},
                                             {"kDownColumns", s.down.kind == kFull ? s.down.taps_x : 1},
                                             {"kClamps", op.forward() && op.clamp},
                                             {"kLoadVector", s.load_vector},
                                             {"kStoreVector", s.store_vector},
                                             {"kWarps", 2048 / v.at("max_registers")}}),
                     .grid = {s.planes() * parts},
                     .block = {32},
                     .shared_bytes = s.shape(blocks).shared_bytes()};
  Recipe recipe = lrelu_recipe(
      problem, {{call, lrelu_bindings(problem), bytes_of(params)}, tiled_repair(problem, parts)}, parts);
  recipe.workspace_bytes = s.planes() * parts * size_of(DType::float32);
  return recipe;
}

}  // namespace

Family filtered_lrelu_tensor_core() {
  return {.name = "tensor_core",
          .operators = lrelu_operators(),
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
