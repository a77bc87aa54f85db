// The space and launches of two_pass.cuh: down the columns into the workspace, then across.
//
// Going down, a block is block_x vectors wide, and has up to block_y segments. It takes a whole axis where
// that fits. The second pass has little to read, so its blocks are narrow and its segments short.

#include "kernels/interpolate/two_pass.cuh"

#include <stdexcept>

#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/interpolate/matrix.hpp"

namespace ft {
namespace {

constexpr int kLargestWindow = 8;

// Channels-last pixels as one pass sees them: [image, channel, along, across].
struct PassOperands {
  Tensor source, target;
};

PassOperands operands_of(const Problem& problem, Side side) {
  const bool down = side == Side::y;
  PassOperands operands{down ? problem.input() : between_passes(problem),
                        down ? between_passes(problem) : problem.output()};
  // A dense row is one long pixel, whatever its channels.
  const bool dense_rows = problem.input().strides[3] == problem.input().channels();
  for (Tensor* tensor : {&operands.source, &operands.target}) {
    if (!down) {
      std::swap(tensor->sizes[2], tensor->sizes[3]);
      std::swap(tensor->strides[2], tensor->strides[3]);
    } else if (dense_rows) {
      tensor->sizes[1] *= std::exchange(tensor->sizes[3], 1);
      tensor->strides[3] = 0;
    }
  }
  return operands;
}

struct Pass : PassOperands {
  Pass(const Problem& problem, Side side, const Parameters& v)
      : PassOperands{operands_of(problem, side)},
        rule{problem, side},
        rows{side == Side::y ? v.at("rows_in_flight") : 4},
        lanes{vector_length(source, 1, v.at("loop_minor"))},
        width{side == Side::y ? v.at("block_x") : 4},
        most_segments{side == Side::y ? v.at("block_y") : 64} {
    if (const int stored = target.vector_bytes(1); stored < 16)
      lanes = std::min(lanes, stored / size_of(target.dtype));
    const auto longest = static_cast<std::int64_t>(kLargestWindow * rule.step) - most_reach(1);
    segment = std::min(round_up(ceil_div(rule.inputs, most_segments), rows), floor_div(longest, rows) * rows);
    const auto room = static_cast<double>((most_segments - 1) * segment - most_reach(1));
    height =
        most_segments * segment >= rule.inputs ? rule.outputs : static_cast<std::int64_t>(room / rule.step);
    if (height > 0) height = ceil_div(rule.outputs, ceil_div(rule.outputs, height));
  }

  [[nodiscard]] std::int64_t most_reach(std::int64_t outputs) const { return rule.reach(outputs) + 2; }
  [[nodiscard]] std::int64_t blocks_across() const {
    return ceil_div(source.sizes[3] * source.channels() / lanes, width);
  }
  [[nodiscard]] std::int64_t blocks() const {
    return source.batch() * ceil_div(rule.outputs, height) * blocks_across();
  }
  [[nodiscard]] std::int64_t shared_bytes(std::int64_t segments, int window) const {
    return segments * window * width * lanes * size_of(accumulator(source.dtype));
  }

  AxisRule rule;
  int rows, lanes;
  std::int64_t width, most_segments;
  std::int64_t segment = 0, height = 0;  // in inputs, and a strip's in outputs
};

// Which segments are read by what, and the weights.
struct PassTables {
  explicit PassTables(const Pass& pass)
      : matrix{pass.rule},
        of_outputs(pass.rule.outputs),
        of_strips(ceil_div(pass.rule.outputs, pass.height)) {
    const auto count = static_cast<int>(ceil_div(pass.rule.inputs, pass.segment));
    std::vector<std::int64_t> first_reader(count, pass.rule.outputs);
    for (std::int64_t o = 0; o < pass.rule.outputs; ++o) {
      if (matrix.row(o).empty()) continue;
      const Segments read{
          static_cast<int>(matrix.first(o) / pass.segment),
          static_cast<int>(ceil_div(matrix.first(o) + std::ssize(matrix.row(o)), pass.segment))};
      of_outputs[o] = read;
      Segments& strip = of_strips[o / pass.height];
      strip = {strip.end == 0 ? read.first : std::min(strip.first, read.first),
               std::max(strip.end, read.end)};
      segments = std::max(segments, of_strips.size() == 1 ? count : strip.end - strip.first);
      for (int s = read.first; s < read.end; ++s) {
        first_reader[s] = std::min(first_reader[s], o);
        window = std::max(window, static_cast<int>(round_up(o + 1 - first_reader[s], 2)));
      }
    }
    if (window > kLargestWindow || segments > pass.most_segments)
      throw std::logic_error{"a band is longer than its estimate"};
  }

  template <class Sum>
  int append_weights(const Pass& pass, std::vector<std::byte>& constants) const {
    std::vector<Sum> weights(round_up(pass.rule.inputs, pass.rows) * weight_stride(window));
    for (std::int64_t o = 0; o < pass.rule.outputs; ++o) {
      std::int64_t input = matrix.first(o);
      for (const double weight : matrix.row(o))
        weights[input++ * weight_stride(window) + o % window] = static_cast<Sum>(weight);
    }
    return append(weights, constants);
  }

  BandedMatrix matrix;
  std::vector<Segments> of_outputs, of_strips;
  int window = 2, segments = 1;  // the most that a segment and a strip need
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (auto why = why_not_weighted(problem)) return why;
  if (auto why = why_not_channels_last(problem)) return why;
  for (const Side side : {Side::y, Side::x}) {
    const AxisRule rule{problem, side};
    if (rule.step < (side == Side::y ? 6 : 3) || rule.is_sparse())
      return "it is for shrinking the height by 6 or more and the width by 3, where every input is read";
  }
  if (problem.input().width() * problem.input().channels() >= kIntReach ||
      problem.output().height() * problem.output().channels() >= kIntReach)
    return "it keeps a row's length in 30 bits";
  return {};
}

Space space(const Problem& problem, const DeviceInfo& device) {
  Space space;
  space.axis("rows_in_flight", {4, 8, 16}, 8);
  space.axis("loop_minor", {2, 4, 8}, 16 / size_of(problem.dtype()));
  space.axis("block_x", {4, 8, 16, 32}, 8);
  space.axis("block_y", {8, 16, 32, 64}, 16);
  space.require("a block has at most 512 threads",
                [](const Parameters& v) { return v.at("block_x") * v.at("block_y") <= 512; });
  space.require("a strip has room for an output, and its sums in shared memory", [=](const Parameters& v) {
    return std::ranges::all_of(std::array{Side::y, Side::x}, [&](Side side) {
      const Pass pass{problem, side, v};
      return pass.segment > 0 && pass.height > 0 && pass.blocks() <= kMaxInt &&
             pass.shared_bytes(pass.most_segments, kLargestWindow) <= device.max_shared_bytes;
    });
  });
  space.prefer([](const Parameters& v) { return v.at("block_x") * v.at("block_y") >= 64; });
  return space;
}

Launch launch_of(const Pass& pass, Binding source, Binding target, std::vector<std::byte>& constants) {
  const PassTables tables{pass};
  const auto strides = [](const Tensor& t) { return PassStrides{t.strides[0], t.strides[3], t.strides[2]}; };
  const InterpolatePassParams params{.source = strides(pass.source),
                                     .target = strides(pass.target),
                                     .blocks_across = Divisor::of(pass.blocks_across()),
                                     .strips = Divisor::of(std::ssize(tables.of_strips)),
                                     .vectors = Divisor::of(pass.source.channels() / pass.lanes),
                                     .across = static_cast<int>(pass.source.sizes[3]),
                                     .inputs = static_cast<int>(pass.rule.inputs),
                                     .outputs = static_cast<int>(pass.rule.outputs),
                                     .segment_inputs = static_cast<int>(pass.segment),
                                     .strip_outputs = static_cast<int>(pass.height),
                                     .of_strips = append(tables.of_strips, constants),
                                     .of_outputs = append(tables.of_outputs, constants),
                                     .weights = pass.source.dtype == DType::float64
                                                    ? tables.append_weights<double>(pass, constants)
                                                    : tables.append_weights<float>(pass, constants)};
  const GpuCall call{.kernel = {.name = "interpolate_two_pass",
                                .file = "kernels/interpolate/two_pass.cuh",
                                .constants = {{"kSourceType", static_cast<int>(pass.source.dtype)},
                                              {"kTargetType", static_cast<int>(pass.target.dtype)},
                                              {"kLanes", pass.lanes},
                                              {"kRows", pass.rows},
                                              {"kWindow", tables.window}}},
                     .grid = {pass.blocks()},
                     .block = {pass.width, tables.segments},
                     .shared_bytes = pass.shared_bytes(tables.segments, tables.window)};
  return {.call = call, .arguments = {source, Binding::constants(), target}, .parameters = bytes_of(params)};
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  Recipe recipe{.workspace_bytes = between_passes(problem).bytes()};
  recipe.launches = {
      launch_of({problem, Side::y, v}, Binding::input(), Binding::workspace(), recipe.constants),
      launch_of({problem, Side::x, v}, Binding::workspace(), Binding::output(), recipe.constants)};
  return recipe;
}

}  // namespace

Family interpolate_two_pass() {
  return {.name = "two_pass",
          .operators = {"interpolate", "interpolate_backward"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
