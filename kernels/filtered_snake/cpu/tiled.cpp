// filtered_snake and its backward on the CPU, with any ratio, taps and strides.
//
// A tile is tile_w samples of one row. Its signal at the high rate stays in the scratch, as one line for each
// phase, so both filters read adjacent values. The backward leaves two sums for each tile in the workspace,
// and a second launch adds them in order. No default depends on the threads, so neither do the bits.

#include <algorithm>
#include <cmath>

#include "kernels/common/dispatch.hpp"
#include "kernels/cpu/tiles.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_snake/cpu/loops.hpp"
#include "kernels/filtered_snake/launch.hpp"

namespace ft::cpu {
namespace {

// The positions in snake_bindings() that follow the inputs.
enum : int { kOutput = FilteredSnake::kOutputGradient + 1, kAlphaGradient, kBetaGradient, kPartials };

struct SnakeParams {
  const Loops* conversions;
  const AllSnakeLoops* loops;
  SignalView input;
  SignalView gradient;
  SignalView output;
  Tiling tiling;  // along time, the batch and the channels
  double eps;
  FirStage up;
  FirStage down;
  DType dtypes[kPartials];  // by position
  int margin;
  int backward;
  int logscale;

  // Of a line in the scratch, which starts two margins before its tile.
  [[nodiscard]] i64 pitch() const { return round_up(tiling.tile.x + 4 * i64{margin} + kFilterSlack, 16); }
  [[nodiscard]] i64 parts() const { return tiling.whole.y * ceil_div(tiling.whole.x, tiling.tile.x); }

  template <class Sum>
  [[nodiscard]] Sum value(const KernelArguments& arguments, int position, i64 index) const {
    return with_element(dtypes[position], [&]<class T>(T) {
      return static_cast<Sum>(widen(arguments.pointer<const T>(position)[index]));
    });
  }

  template <class Sum>
  [[nodiscard]] Snake<Sum> snake(const KernelArguments& arguments, i64 channel) const {
    const auto parameter = [&](int position) {
      const Sum given = value<Sum>(arguments, position, channel);
      return logscale != 0 ? std::exp(given) : given;
    };
    const Sum b = parameter(FilteredSnake::kBeta);
    return {parameter(FilteredSnake::kAlpha), b, 1 / (b + static_cast<Sum>(eps))};
  }
};

// One filter, laid out for lines `pitch` apart.
template <class Sum>
class PhasedFilter {
 public:
  PhasedFilter(const SnakeParams& p, const KernelArguments& arguments, int position)
      : stage{position == FilteredSnake::kUpFilter ? p.up : p.down},
        filter_{p.conversions->filter},
        pitch_{p.pitch()} {
    const auto gain = static_cast<Sum>(position == FilteredSnake::kUpFilter ? stage.ratio : 1);
    int count = 0;
    for (int phase = 0; phase < stage.ratio; ++phase) {
      phase_starts_[phase] = count;
      for (int k = (phase + stage.pad) % stage.ratio; k < stage.taps; k += stage.ratio, ++count) {
        taps[k] = phase_taps_[count] = gain * p.value<Sum>(arguments, position, k);
        low_offsets_[count] = (phase + stage.pad - k) / stage.ratio;
        high_offsets_[k] = phase * static_cast<int>(pitch_) - low_offsets_[count];
      }
    }
    phase_starts_[stage.ratio] = count;
  }

  // Both make samples `begin` to `end` at the low rate.
  void up(const Sum* low, Sum* high, i64 begin, i64 end, Prefetcher& ahead) const {
    for (int phase = 0; phase < stage.ratio; ++phase) {
      const int first = phase_starts_[phase];
      filter_({&phase_taps_[first], &low_offsets_[first], phase_starts_[phase + 1] - first}, low + begin,
              high + phase * pitch_ + begin, end - begin, ahead);
    }
  }
  void down(const Sum* high, Sum* low, i64 begin, i64 end, Prefetcher& ahead) const {
    filter_({taps.data(), high_offsets_.data(), stage.taps}, high + begin, low + begin, end - begin, ahead);
  }

  FirStage stage;
  std::array<Sum, kMaxSnakeTaps> taps;

 private:
  decltype(Loops::filter) filter_;
  i64 pitch_;
  std::array<Sum, kMaxSnakeTaps> phase_taps_;
  std::array<int, kMaxSnakeTaps> low_offsets_, high_offsets_;
  std::array<int, kMaxSnakeRatio + 1> phase_starts_;
};

i64 scratch_lines(const SnakeParams& p) { return (p.backward != 0 ? 2 : 1) * (1 + i64{p.up.ratio}); }

// Indices count from the tile's first sample, at the low rate.
template <class Sum>
class SnakeKernel {
 public:
  using Params = SnakeParams;

  SnakeKernel(const Params& p, const KernelArguments& arguments, Scratch& scratch)
      : p_{p},
        arguments_{arguments},
        loops_{*p.loops},
        f_{p, arguments, FilteredSnake::kUpFilter},
        g_{p, arguments, FilteredSnake::kDownFilter},
        ratio_{p.up.ratio},
        pitch_{p.pitch()} {
    // The loops run on past what they need, and left-over bits there could be slow subnormal numbers.
    auto* lines = reinterpret_cast<Sum*>(scratch.take(scratch_lines(p) * pitch_ * i64{sizeof(Sum)}));
    std::fill_n(lines, scratch_lines(p) * pitch_, 0);
    x_ = lines + 2 * p.margin;
    u_ = x_ + pitch_;
    dy_ = p.backward != 0 ? u_ + ratio_ * pitch_ : nullptr;
    w_ = p.backward != 0 ? dy_ + pitch_ : nullptr;
  }

  void run(const Tile& tile, const Tile& next) {
    ahead_ = {region(FilteredSnake::kInput, p_.input, next),
              p_.backward != 0 ? region(FilteredSnake::kOutputGradient, p_.gradient, next)
                               : region(kOutput, p_.output, next),
              tile.size.x * (p_.up.taps + p_.down.taps)};
    tile_ = tile;
    count_ = tile.size.x;
    begin_ = std::max<i64>(-p_.margin, -tile.start.x);
    end_ = std::min(count_ + p_.margin, p_.tiling.whole.x - tile.start.x);
    const Snake<Sum> snake = p_.snake<Sum>(arguments_, tile.start.z);
    load(FilteredSnake::kInput, p_.input, x_, /*zeros=*/false);
    f_.up(x_, u_, begin_, end_, ahead_);
    if (p_.backward != 0) {
      backward(snake);
    } else {
      forward(snake);
    }
    p_.conversions->narrow_lines({x_, 0}, {address(kOutput, p_.output, tile.start, 0), 0, p_.output.time}, 1,
                                 count_);
  }

 private:
  [[nodiscard]] std::byte* address(int position, const SignalView& view, const Extent& start, i64 t) const {
    return arguments_.pointer<std::byte>(position) +
           (view.row(start.y, start.z) + (start.x + t) * view.time) * p_.conversions->element_bytes;
  }

  [[nodiscard]] Region region(int position, const SignalView& view, const Tile& tile) const {
    if (view.time != 1 || tile.size.z == 0) return {};
    return {address(position, view, tile.start, 0), tile.size.x * p_.conversions->element_bytes, 1};
  }

  // With two margins on either side, which past the row are zeros or else its end sample.
  void load(int position, const SignalView& view, Sum* line, bool zeros) const {
    const i64 reach = 2 * i64{p_.margin};
    const i64 begin = std::max(-reach, -tile_.start.x);
    const i64 end = std::min(count_ + reach, p_.tiling.whole.x - tile_.start.x);
    p_.conversions->widen_lines({address(position, view, tile_.start, begin), 0, view.time},
                                {line + begin, 0}, 1, end - begin);
    std::fill(line - reach, line + begin, zeros ? 0 : line[begin]);
    std::fill(line + end, line + count_ + reach, zeros ? 0 : line[end - 1]);
  }

  // Sample m of a signal at the high rate.
  [[nodiscard]] Sum& at(Sum* high, i64 m) const {
    return high[floor_mod(m, ratio_) * pitch_ + floor_div(m, ratio_)];
  }

  void fill_past_the_row(Sum* high, Sum before, Sum after) const {
    for (Sum* line = high; line < high + ratio_ * pitch_; line += pitch_) {
      std::fill(line - p_.margin, line + begin_, before);
      std::fill(line + end_, line + count_ + p_.margin, after);
    }
  }

  void forward(const Snake<Sum>& snake) {
    for (i64 phase = 0; phase < ratio_; ++phase)
      loops_.activate(snake, u_ + phase * pitch_ + begin_, end_ - begin_);
    fill_past_the_row(u_, at(u_, ratio_ * begin_), at(u_, ratio_ * end_ - 1));
    g_.down(u_, x_, 0, count_, ahead_);
  }

  void backward(const Snake<Sum>& snake) {
    load(FilteredSnake::kOutputGradient, p_.gradient, dy_, /*zeros=*/true);
    g_.up(dy_, w_, begin_, end_, ahead_);
    const i64 first = -tile_.start.x;
    const i64 last = first + p_.tiling.whole.x - 1;
    for (int s = 0; begin_ == first && s < g_.stage.low_overhanging(false); ++s)
      at(w_, ratio_ * first) += g_.stage.low_overhang(g_.taps.data(), false, s) * dy_[first + s];
    for (int s = 0; end_ == last + 1 && s < g_.stage.low_overhanging(true); ++s)
      at(w_, ratio_ * end_ - 1) += g_.stage.low_overhang(g_.taps.data(), true, s) * dy_[last - s];

    double* totals = arguments_.pointer<double>(kPartials) + 2 * p_.tiling.index_of(tile_);
    totals[0] = totals[1] = 0;
    for (i64 line = begin_; line < begin_ + ratio_ * pitch_; line += pitch_)
      loops_.differentiate(snake, u_ + line, w_ + line, end_ - begin_, -begin_, count_ - begin_, totals);

    fill_past_the_row(w_, 0, 0);
    f_.down(w_, x_, 0, count_, ahead_);
    for (int s = 0; first == 0 && s < f_.stage.high_overhanging(false); ++s)
      x_[0] += f_.stage.high_overhang(f_.taps.data(), false, s) * at(w_, s);
    for (int s = 0; last < count_ && s < f_.stage.high_overhanging(true); ++s)
      x_[last] += f_.stage.high_overhang(f_.taps.data(), true, s) * at(w_, ratio_ * count_ - 1 - s);
  }

  const Params& p_;
  const KernelArguments& arguments_;
  const SnakeLoops<Sum>& loops_;
  PhasedFilter<Sum> f_, g_;
  i64 ratio_, pitch_;
  Sum* x_;  // and then the result
  Sum* u_;
  Sum* dy_;
  Sum* w_;
  Prefetcher ahead_;
  Tile tile_{};
  i64 count_ = 0;
  i64 begin_ = 0, end_ = 0;  // of the samples within one margin of the tile, and inside the row
};

template <class Sum>
void add_partials(const KernelArguments& arguments, std::int64_t /*task*/) {
  const auto& p = arguments.params<SnakeParams>();
  const double* partials = arguments.pointer<double>(kPartials);
  for (i64 channel = 0; channel < p.tiling.whole.z; ++channel) {
    std::array<double, 2> totals{};
    for (i64 i = 0; i < 2 * p.parts(); ++i) totals[i % 2] += *partials++;
    const auto store = [&](int position, Sum value) {
      with_element(p.dtypes[position], [&]<class T>(T) {
        arguments.pointer<T>(position)[channel] = narrow<T>(static_cast<Accumulator<T>>(value));
      });
    };
    const Snake<Sum> snake = p.snake<Sum>(arguments, channel);
    store(kAlphaGradient, snake.alpha_gradient(static_cast<Sum>(totals[0]), p.logscale != 0));
    store(kBetaGradient, snake.beta_gradient(static_cast<Sum>(totals[1]), p.logscale != 0));
  }
}

double work(const Problem& problem) { return static_cast<double>(problem.bytes()) + problem.multiply_adds(); }

SnakeParams params_of(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  const SnakeShape s{problem};
  SnakeParams params{.conversions = &loops_for(problem.dtype(), device.identity),
                     .loops = &snake_loops_for(device.identity),
                     .input = s.input,
                     .gradient = s.gradient,
                     .output = s.output,
                     .tiling = Tiling::of({s.length, s.batch, s.channels},
                                          {even_tile(s.length, v.at("tile_w"), 16), 1, 1}, work(problem), v),
                     .eps = s.op.eps,
                     .up = s.up,
                     .down = s.down,
                     .margin = s.margin(),
                     .backward = s.op.backward ? 1 : 0,
                     .logscale = s.op.logscale ? 1 : 0};
  std::ranges::transform(problem.operands(), params.dtypes,
                         [](const auto& tensor) { return tensor.value().dtype; });
  return params;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<FilteredSnake>();
  const int size = size_of(accumulator(problem.dtype()));
  NearbySpace nearby;
  // The lines of a tile should stay in the first cache.
  nearby.axis("tile_w", {256, 512, 1024, 2048},
              24576.0 / size / static_cast<double>((op.backward ? 2 : 1) * (op.ratio + 1)));
  Space space = std::move(nearby).finish(work(problem));
  space.require("the tile fits in the scratch", [=](const Parameters& v) {
    const SnakeParams params = params_of(problem, v, device);
    return scratch_lines(params) * params.pitch() * size <= Scratch::kBytes;
  });
  return space;
}

template <class Sum>
Recipe recipe_of(const Problem& problem, const SnakeParams& params) {
  Recipe recipe{.launches = launches_of<SnakeKernel<Sum>>(problem, params, snake_bindings())};
  if (params.backward == 0) return recipe;
  recipe.launches.push_back({CpuCall{add_partials<Sum>, 1}, snake_bindings(), bytes_of(params)});
  recipe.workspace_bytes = params.tiling.tiles * 2 * i64{sizeof(double)};
  return recipe;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  const SnakeParams params = params_of(problem, v, device);
  return problem.dtype() == DType::float64 ? recipe_of<double>(problem, params)
                                           : recipe_of<float>(problem, params);
}

}  // namespace
}  // namespace ft::cpu

namespace ft {

Family filtered_snake_cpu_tiled() {
  return {.name = "tiled",
          .operators = {"filtered_snake", "filtered_snake_backward"},
          .device = DeviceKind::cpu,
          .sources = {"kernels/filtered_snake/cpu/tiled.cpp"},
          .space = cpu::space,
          .lower = cpu::lower};
}

}  // namespace ft
