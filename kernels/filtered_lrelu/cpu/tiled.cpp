// filtered_lrelu in each direction on the CPU, with any filters, factors and strides.
//
// A tile of one plane goes through all the passes in the scratch, so the middle image is never whole. Rows
// are split by phase where a pass enlarges or shrinks them, so each tap reads adjacent values. The backward
// leaves a sum for each tile in the workspace. No default depends on the threads, so neither do the bits.

#include <algorithm>
#include <memory_resource>
#include <numeric>

#include "kernels/common/dispatch.hpp"
#include "kernels/cpu/tiles.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_lrelu/cpu/loops.hpp"
#include "kernels/filtered_lrelu/launch.hpp"

namespace ft::cpu {
namespace {

// The positions in lrelu_bindings().
enum : int { kInput, kUpFilter, kDownFilter, kBias, kState, kOutput, kPartials };

struct LreluCpuParams {
  const Loops* loops;
  const AllGateLoops* gates;
  LreluParams common;
  Tiling tiling;
  LreluStage up;
  LreluStage down;
  GateKind gate;
  DType bias_dtype;
  std::int16_t reversed, adds_bias, sums_output, unused;
};

// A tile along one axis. Its middle image starts at a multiple of `unit`, and has a multiple of that.
struct TileAxis {
  TileAxis(const LreluCpuParams& p, bool along_x, i64 first, i64 outputs) : count{static_cast<int>(outputs)} {
    const LreluAxis& axis = along_x ? p.common.x : p.common.y;
    const i64 unit = along_x ? 1 : kStateRows;
    const i64 start = p.down.factor * first - axis.down_pad;
    middle = floor_div(start, unit) * unit;
    input = ceil_div(middle - axis.up_pad, p.up.factor);
    up = {p.up.factor, 1, along_x ? p.up.taps_x : p.up.taps_y,
          static_cast<int>(p.up.factor * input + axis.up_pad - middle)};
    down = {1, p.down.factor, along_x ? p.down.taps_x : p.down.taps_y, static_cast<int>(middle - start)};
    middles = static_cast<int>(round_up(std::max(down.span(count), p.down.factor * count), unit));
    recorded = first + count < axis.output ? p.down.factor * count : middles;
  }

  int count;
  i64 middle, input;  // where it starts in those
  FirPass up, down;
  int middles;
  int recorded;  // the middle samples whose state is this tile's to write
};

template <class Sum>
class LreluKernel {
 public:
  using Params = LreluCpuParams;

  // Only filters or factors in the dozens outgrow the scratch, and then take memory from the heap.
  LreluKernel(const Params& p, const KernelArguments& arguments, Scratch& scratch)
      : p_{p},
        arguments_{arguments},
        loops_{*p.loops},
        memory_{scratch.take(Scratch::kBytes), Scratch::kBytes} {
    const TileAxis x{p, true, 0, p.tiling.tile.x};
    const TileAxis y{p, false, 0, p.tiling.tile.y};
    pitch_ = round_up(x.middles + p.up.taps_x, 16) + kFilterSlack * p.up.factor + 16 * i64{p.down.factor};
    const i64 middle_rows = y.middles + kStateRows;
    const i64 input_rows = (middle_rows + p.up.taps_y) / p.up.factor + 1;
    middle_ = take<Sum>(std::max(middle_rows, input_rows) * pitch_);
    other_ = take<Sum>(std::max<i64>(input_rows, y.count) * pitch_);
    line_ = take<Sum>(pitch_);
    state_ = take<StateLane<Sum>>(pitch_);
    const int most = std::max(p.up.weights(), p.down.weights());
    tap_weights_ = take<Sum>(most);
    tap_offsets_ = take<int>(most);
    tap_starts_ = take<int>(p.up.factor + 1);
    up_weights_ = weights(p.up, kUpFilter, p.common.up_scale);
    down_weights_ = weights(p.down, kDownFilter, p.common.down_scale);
  }

  void run(const Tile& tile, const Tile& /*next*/) {
    const TileAxis x{p_, true, tile.start.x, tile.size.x};
    const TileAxis y{p_, false, tile.start.y, tile.size.y};
    plane_ = tile.start.z;
    const int input_rows = y.up.span(y.middles);
    load(x, y, input_rows, p_.up.kind == kFull ? other_ : middle_);
    if (p_.up.kind != kFull) pass(x.up, {}, up_weights_, middle_, other_, input_rows, x.middles);
    pass(p_.up.kind == kFull ? x.up : FirPass{}, y.up, up_weights_, other_, middle_, y.middles, x.middles);
    apply_gate(x, y);
    if (p_.down.kind == kFull) {
      pass(x.down, y.down, down_weights_, middle_, other_, y.count, x.count);
    } else {
      pass({}, y.down, down_weights_, middle_, other_, y.count, x.middles);
      pass(x.down, {}, down_weights_, other_, middle_, y.count, x.count);
    }
    store(tile, p_.down.kind == kFull ? other_ : middle_);
  }

 private:
  // Zeroed, since the loops run on past what they need, and left-over bits could be slow subnormal numbers.
  template <class T>
  T* take(i64 count) {
    auto* values = static_cast<T*>(memory_.allocate((count + kFilterSlack) * sizeof(T), Scratch::kAlignment));
    std::fill_n(values, count + kFilterSlack, 0);
    return values;
  }

  [[nodiscard]] Sum value(int position, DType dtype, i64 index) const {
    return with_element(dtype, [&]<class T>(T) {
      return static_cast<Sum>(widen(arguments_.pointer<const T>(position)[index]));
    });
  }

  Sum* weights(const LreluStage& stage, int position, double scale) {
    const int count = stage.weights();
    Sum* all = take<Sum>(count);
    for (int i = 0; i < count; ++i) {
      const Sum tap =
          stage.kind == kNoFilter ? 1 : value(position, stage.dtype, p_.reversed != 0 ? count - 1 - i : i);
      all[i] = tap * static_cast<Sum>(stage.kind == kFull ? scale * scale : scale);
    }
    return all;
  }

  [[nodiscard]] std::byte* address(int position, const StridedView& view, i64 y, i64 x, i64 bytes) const {
    return arguments_.pointer<std::byte>(position) +
           (view.plane_offset(plane_) + view.offset<i64>(0, 0, y, x)) * bytes;
  }

  void load(const TileAxis& x, const TileAxis& y, int rows, Sum* target) const {
    const StridedView& view = p_.common.input;
    const i64 columns = x.up.span(x.middles);
    const i64 begin = std::clamp<i64>(-x.input, 0, columns);
    const i64 end = std::clamp<i64>(view.sizes[3] - x.input, 0, columns);
    const Sum bias = p_.adds_bias != 0 ? value(kBias, p_.bias_dtype, plane_ % view.sizes[1]) : 0;
    for (i64 row = y.input; row < y.input + rows; ++row, target += pitch_) {
      std::fill_n(target, columns, 0);
      if (row < 0 || row >= view.sizes[2] || begin == end) continue;
      loops_.widen_lines(
          {address(kInput, view, row, x.input + begin, loops_.element_bytes), 0, view.strides[3]},
          {target + begin, 0}, 1, end - begin);
      for (i64 i = begin; i < end; ++i) target[i] += bias;
    }
  }

  // Lists the taps of the targets in row `row` and in the first x.up columns. The source's rows are split
  // into x.down lines of `line` values.
  void list_taps(const FirPass& x, const FirPass& y, const Sum* weights, int row, i64 line) {
    int count = 0;
    for (int phase = 0; phase < x.up; ++phase) {
      tap_starts_[phase] = count;
      for (int i = divide_up(-y.tap(0, row), y.up); y.tap(i, row) < y.taps; ++i) {
        for (int j = divide_up(-x.tap(0, phase), x.up); x.tap(j, phase) < x.taps; ++j, ++count) {
          tap_weights_[count] = weights[y.tap(i, row) * x.taps + x.tap(j, phase)];
          tap_offsets_[count] = static_cast<int>(i * pitch_ + j % x.down * line + j / x.down);
        }
      }
    }
    tap_starts_[x.up] = count;
  }

  void pass(const FirPass& x, const FirPass& y, const Sum* weights, Sum* source, Sum* target, int rows,
            int columns) {
    const i64 split = round_up(ceil_div(x.span(columns), x.down), loops_.lanes);
    for (i64 row = 0; x.down > 1 && row < y.span(rows); ++row) {
      loops_.split(source + row * pitch_, line_, x.down, split);
      std::copy_n(line_, x.down * split, source + row * pitch_);
    }
    const i64 length = round_up(ceil_div(columns, x.up), x.up > 1 ? 2 * loops_.lanes : 1);
    Prefetcher idle;
    for (int first = 0; first < std::min(y.up, rows); ++first) {
      list_taps(x, y, weights, first, split);
      for (i64 row = first; row < rows; row += y.up) {
        for (int phase = 0; phase < x.up; ++phase) {
          const int start = tap_starts_[phase];
          loops_.filter({tap_weights_ + start, tap_offsets_ + start, tap_starts_[phase + 1] - start},
                        source + row / y.up * y.down * pitch_,
                        x.up > 1 ? line_ + phase * length : target + row * pitch_, length, idle);
        }
        if (x.up > 1) loops_.interleave(line_, target + row * pitch_, x.up, length);
      }
    }
  }

  void apply_gate(const TileAxis& x, const TileAxis& y) const {
    const GateLoops<Sum>& gates = *p_.gates;
    const Gate<Sum>& gate = p_.common.gates;
    const StridedView& view = p_.common.state;
    const i64 step = view.strides[3];
    const i64 length = round_up(x.middles, loops_.lanes);
    const i64 begin = std::max<i64>(-x.middle, 0);
    const i64 end =
        std::min<i64>(view.sizes[3] - x.middle, p_.gate == kScaleByState ? x.middles : x.recorded);
    for (int top = 0; top < y.middles; top += kStateRows) {
      const i64 row = (y.middle + top) / kStateRows;
      const i64 count = row >= 0 && row < view.sizes[2] ? end - begin : 0;
      auto* bytes = count > 0
                        ? reinterpret_cast<std::uint8_t*>(address(kState, view, row, x.middle + begin, 1))
                        : nullptr;
      StateLane<Sum>* lanes = count > 0 ? state_ + begin : nullptr;
      if (p_.gate == kScaleByState) {
        for (i64 i = 0; i < count; ++i) lanes[i] = bytes[i * step];
        gates.scale(gate, middle_ + top * pitch_, pitch_, length, state_);
      } else {
        gates.activate(gate, middle_ + top * pitch_, pitch_, length, lanes);
        for (i64 i = 0; i < count && top < y.recorded; ++i)
          bytes[i * step] = static_cast<std::uint8_t>(lanes[i]);
      }
    }
  }

  void store(const Tile& tile, const Sum* results) const {
    const StridedView& view = p_.common.output;
    loops_.narrow_lines({results, pitch_},
                        {address(kOutput, view, tile.start.y, tile.start.x, loops_.element_bytes),
                         view.strides[2], view.strides[3]},
                        tile.size.y, tile.size.x);
    if (p_.sums_output == 0) return;
    std::fill_n(line_, tile.size.x, 0);
    for (i64 row = 0; row < tile.size.y; ++row) {
      for (i64 i = 0; i < tile.size.x; ++i) line_[i] += results[row * pitch_ + i];
    }
    arguments_.pointer<Sum>(kPartials)[p_.tiling.index_of(tile)] =
        static_cast<Sum>(std::accumulate(line_, line_ + tile.size.x, 0.0));
  }

  const Params& p_;
  const KernelArguments& arguments_;
  const Loops& loops_;
  std::pmr::monotonic_buffer_resource memory_;
  i64 pitch_;    // of every image
  Sum* middle_;  // also a separable filter's input, and its output
  Sum* other_;
  Sum* line_;
  StateLane<Sum>* state_;
  Sum* tap_weights_;
  int* tap_offsets_;
  int* tap_starts_;
  Sum* up_weights_;
  Sum* down_weights_;
  i64 plane_ = 0;
};

double work(const Problem& problem) { return static_cast<double>(problem.bytes()) + problem.multiply_adds(); }

// The tunables count samples of the middle image.
Space space(const Problem& problem, const DeviceInfo& /*device*/) {
  NearbySpace nearby;
  nearby.axis("middle_w", {128, 256, 512}, problem.dtype() == DType::float64 ? 128 : 256);
  nearby.axis("middle_h", {32, 48, 64}, 64);
  return std::move(nearby).finish(work(problem));
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  const LreluShape s{problem};
  const Extent whole{s.params.x.output, s.params.y.output, s.planes()};
  const Extent tile{even_tile(whole.x, ceil_div(v.at("middle_w"), s.down.factor), 1),
                    even_tile(whole.y, ceil_div(v.at("middle_h"), s.down.factor), kStateRows), 1};
  const LreluCpuParams params{&loops_for(problem.dtype(), device.identity),
                              &gate_loops_for(device.identity),
                              s.params,
                              Tiling::of(whole, tile, work(problem), v),
                              s.up,
                              s.down,
                              s.gate,
                              s.bias_dtype,
                              s.reversed,
                              s.adds_bias,
                              s.sums_output,
                              0};
  Recipe recipe{.launches = problem.dtype() == DType::float64
                                ? launches_of<LreluKernel<double>>(problem, params, lrelu_bindings(problem))
                                : launches_of<LreluKernel<float>>(problem, params, lrelu_bindings(problem))};
  if (!s.sums_output) return recipe;
  const ChannelSums sums = s.partial_sums(ceil_div(whole.x, tile.x) * ceil_div(whole.y, tile.y));
  recipe.launches.push_back(cpu_channel_sum(problem, sums));
  recipe.workspace_bytes = sums.count() * params.loops->sum_bytes;
  return recipe;
}

}  // namespace
}  // namespace ft::cpu

namespace ft {

Family filtered_lrelu_cpu_tiled() {
  return {.name = "tiled",
          .operators = lrelu_operators(),
          .device = DeviceKind::cpu,
          .sources = {"kernels/filtered_lrelu/cpu/tiled.cpp"},
          .space = cpu::space,
          .lower = cpu::lower};
}

}  // namespace ft
