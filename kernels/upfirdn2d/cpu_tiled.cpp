// upfirdn2d on the CPU, a tile at a time.
//
// A task makes one tile of loop_major planes. It takes the tile's input rows in turn: each is converted
// and padded with zeros once, then added to every output row that it reaches. A separable filter runs
// along the row first. The inserted zeros are never visited, and all scratch is on the stack.

#include <algorithm>
#include <array>
#include <numeric>

#include "core/integers.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/gather.hpp"

namespace ft {
namespace {

constexpr std::int64_t kScratchValues = 12288;

struct CpuTiledParams {
  GatherParams gather;
  i64 tile_w;
  i64 tile_h;
  i64 loop_major;
  i64 separable;
};

// The most inputs that `outputs` in a row can reach.
std::int64_t staged_length(const GatherAxis& axis, std::int64_t outputs) {
  return ((outputs - 1) * axis.down + axis.taps - 1) / axis.up + 1;
}

template <class Sum>
void add_scaled(Sum* __restrict sums, i64 sum_step, const Sum* __restrict values, i64 value_step, i64 count,
                Sum weight) {
  if (sum_step == 1 && value_step == 1) {
    for (i64 i = 0; i < count; ++i) sums[i] += weight * values[i];
  } else {
    for (i64 i = 0; i < count; ++i) sums[i * sum_step] += weight * values[i * value_step];
  }
}

template <class T>
class Tile {
 public:
  using Sum = Accumulator<T>;

  Tile(const CpuTiledParams& p, const void* filter, i64 x, i64 y)
      : g_{p.gather},
        filter_{filter},
        separable_{p.separable != 0},
        x_{x},
        y_{y},
        width_{std::min(p.tile_w, g_.output.sizes[3] - x)},
        height_{std::min(p.tile_h, g_.output.sizes[2] - y)},
        start_x_{x * g_.x.down - g_.x.before},
        first_input_{divide_up(start_x_, g_.x.up)},
        period_{g_.x.up / std::gcd(g_.x.up, g_.x.down)} {}

  void run(const T* input, T* output) {
    Sum* sums = scratch_.data();
    Sum* filtered = sums + width_ * height_;
    Sum* row = filtered + width_;
    std::fill_n(sums, width_ * height_, Sum{0});
    const i64 end = Window<i64>{g_.y, g_.input.sizes[2], y_ + height_ - 1}.end;
    for (i64 i = Window<i64>{g_.y, g_.input.sizes[2], y_}.first; i < end; ++i) {
      const i64 place = i * g_.y.up + g_.y.before - y_ * g_.y.down;  // its tap for the tile's first row
      const i64 first = std::max(divide_up(place - g_.y.taps + 1, g_.y.down), i64{0});
      const i64 last = std::min(divide_down(place, g_.y.down), height_ - 1);
      if (first > last) continue;
      stage(input + i * g_.input.strides[2], row);
      if (separable_) {
        std::fill_n(filtered, width_, Sum{0});
        add_filtered(filtered, row, 0);
      }
      for (i64 j = first; j <= last; ++j) {
        const i64 tap = place - j * g_.y.down;
        if (separable_) {
          add_scaled(sums + j * width_, 1, filtered, 1, width_, weight(0, tap));
        } else {
          add_filtered(sums + j * width_, row, tap);
        }
      }
    }
    const auto gain = static_cast<Sum>(g_.gain);
    for (i64 j = 0; j < height_; ++j) {
      T* target = output + (y_ + j) * g_.output.strides[2] + x_ * g_.output.strides[3];
      for (i64 k = 0; k < width_; ++k)
        target[k * g_.output.strides[3]] = narrow<T>(sums[j * width_ + k] * gain);
    }
  }

 private:
  // A separable filter is read as the last row of a 2-D one, where flipping would find its first.
  [[nodiscard]] Sum weight(i64 row, i64 column) const {
    const i64 skipped = separable_ && g_.flip == 0 ? g_.y.taps - 1 : row;
    return g_.weight<Sum>(filter_, skipped * g_.x.taps + column);
  }

  void stage(const T* source, Sum* row) const {
    const i64 length = staged_length(g_.x, width_);
    const i64 begin = std::clamp(-first_input_, i64{0}, length);
    const i64 end = std::clamp(g_.input.sizes[3] - first_input_, begin, length);
    std::fill(row, row + begin, Sum{0});
    for (i64 k = begin; k < end; ++k) row[k] = widen(source[(first_input_ + k) * g_.input.strides[3]]);
    std::fill(row + end, row + length, Sum{0});
  }

  // Outputs a period apart use the same taps, so each tap is one strided pass.
  void add_filtered(Sum* sums, const Sum* row, i64 filter_row) const {
    const i64 step = period_ * g_.x.down / g_.x.up;
    for (i64 phase = 0; phase < std::min(period_, width_); ++phase) {
      const i64 start = start_x_ + phase * g_.x.down;
      const i64 count = divide_up(width_ - phase, period_);
      i64 input = divide_up(start, g_.x.up);
      for (i64 tap = input * g_.x.up - start; tap < g_.x.taps; tap += g_.x.up, ++input) {
        add_scaled(sums + phase, period_, row + (input - first_input_), step, count, weight(filter_row, tap));
      }
    }
  }

  const GatherParams& g_;
  const void* filter_;
  bool separable_;
  i64 x_, y_, width_, height_, start_x_, first_input_, period_;
  std::array<Sum, kScratchValues> scratch_;  // written before it is read
};

template <class T>
void run_task(const KernelArguments& arguments, std::int64_t index) {
  const auto& p = *static_cast<const CpuTiledParams*>(arguments.parameters);
  const StridedView& out = p.gather.output;
  const i64 tiles_x = divide_up(out.sizes[3], p.tile_w);
  const i64 tiles_y = divide_up(out.sizes[2], p.tile_h);
  Tile<T> tile{p, arguments.weights, index % tiles_x * p.tile_w, index / tiles_x % tiles_y * p.tile_h};
  const i64 first = index / tiles_x / tiles_y * p.loop_major;
  for (i64 plane = first; plane < std::min(first + p.loop_major, out.sizes[0] * out.sizes[1]); ++plane) {
    tile.run(static_cast<const T*>(arguments.source) + p.gather.input.plane_offset(plane),
             static_cast<T*>(arguments.target) + out.plane_offset(plane));
  }
}

CpuTiledParams params_of(const Problem& problem, const Parameters& v) {
  return {.gather = whole_pass(problem).params,
          .tile_w = std::min<i64>(v.at("tile_w"), problem.output.width()),
          .tile_h = std::min<i64>(v.at("tile_h"), problem.output.height()),
          .loop_major = std::min<i64>(v.at("loop_major"), problem.output.planes()),
          .separable = problem.as<Upfirdn2d>().filter == FilterForm::separable ? 1 : 0};
}

Space space(const Problem& problem, const DeviceInfo& /*device*/) {
  // Neighbouring channels of a channels-last tensor share their cache lines.
  const bool several_planes = problem.layout() == Layout::nhwc || problem.output.plane_size() < 1024;
  Space space;
  space.axis("tile_w", {16, 64, 128, 256, 1024}, 256);
  space.axis("tile_h", {4, 8, 16, 32, 64}, 32);
  space.axis("loop_major", {1, 16}, several_planes ? 16 : 1);
  space.require("the tile and one input row fit in the scratch", [=](const Parameters& v) {
    const CpuTiledParams p = params_of(problem, v);
    return p.tile_w * (p.tile_h + 1) + staged_length(p.gather.x, p.tile_w) <= kScratchValues;
  });
  space.prefer([=](const Parameters& v) {
    return v.at("tile_w") * v.at("tile_h") >= 2048 && (several_planes || v.at("loop_major") == 1);
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const CpuTiledParams p = params_of(problem, v);
  const CpuCall call{with_element(problem.dtype(), []<class T>(T) { return &run_task<T>; }),
                     ceil_div(problem.output.width(), p.tile_w) *
                         ceil_div(problem.output.height(), p.tile_h) *
                         ceil_div(problem.output.planes(), p.loop_major)};
  return {.launches = {{.call = call, .parameters = bytes_of(p), .weights = Operand::filter}}};
}

}  // namespace

Family upfirdn2d_cpu_tiled() {
  return {.name = "tiled",
          .device = DeviceKind::cpu,
          .sources = {"kernels/upfirdn2d/cpu_tiled.cpp"},
          .serves = holds<Upfirdn2d>,
          .space = space,
          .lower = lower};
}

}  // namespace ft
