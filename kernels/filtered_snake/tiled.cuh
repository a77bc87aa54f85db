// filtered_snake and its backward with any ratio, taps and strides, all at run time: the kernel that always
// applies.
//
// A block takes one tile of one row, and strides over the tiles where they outnumber the grid. It stages the
// filters and the tile's inputs in shared memory, and then the signal at the high rate. In each step a thread
// makes samples a block's width apart. Constants: see activation.cuh.
#pragma once

#include "kernels/filtered_snake/stage.cuh"

namespace ft {

struct SnakeTiledParams {
  SignalView input;
  SignalView gradient;
  SignalView output;
  double eps;
  i64 length;
  i64 tiles_per_row;
  i64 parts;  // tiles to a channel
  i64 tiles;
  FirStage up;
  FirStage down;
  int tile;    // its length
  int margin;  // low samples past each end of a tile that its high ones cover; the inputs cover twice that

  [[nodiscard]] constexpr int low_count() const { return tile + 4 * margin; }
  [[nodiscard]] constexpr int high_count() const { return up.ratio * (tile + 2 * margin); }
  // Both filters, both inputs, the high signal, and two sums for each warp.
  [[nodiscard]] constexpr int shared_values() const {
    return up.taps + down.taps + 2 * low_count() + high_count() + 16;
  }
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/filtered_snake/activation.cuh"

namespace ft {

// `low` and `high` point at the tile's first sample, and indices count from there.
FT_INLINE Sum go_up(const FirStage& stage, const Sum* taps, const Sum* low, int m) {
  const int t = divide_down(m + stage.pad, stage.ratio);
  Sum total = 0;
  for (int k = m + stage.pad - t * stage.ratio, at = t; k < stage.taps; k += stage.ratio, --at)
    total += taps[k] * low[at];
  return total;
}

FT_INLINE Sum go_down(const FirStage& stage, const Sum* taps, const Sum* high, int t) {
  Sum total = 0;
  for (int k = 0; k < stage.taps; ++k) total += taps[k] * high[stage.ratio * t + k - stage.pad];
  return total;
}

// `end` points at the row's first or last sample.
template <bool kUpwards>
FT_INLINE Sum overhang(const FirStage& stage, const Sum* taps, const Sum* end, bool last) {
  Sum total = 0;
  for (int s = 0; s < (kUpwards ? stage.low_overhanging(last) : stage.high_overhanging(last)); ++s)
    total += (kUpwards ? stage.low_overhang(taps, last, s) : stage.high_overhang(taps, last, s)) *
             end[last ? -s : s];
  return total;
}

// Its name is filtered_snake_tiled, or filtered_snake_backward_tiled. The forward gets no operand that is
// marked *.
extern "C" __global__ void __launch_bounds__(256)
    FT_KERNEL_NAME(const T* __restrict__ input,              // [B, C, T]
                   const UpTap* __restrict__ up_filter,      // [up.taps]
                   const DownTap* __restrict__ down_filter,  // [down.taps]
                   const Alpha* __restrict__ alpha,          // [C]
                   const Beta* __restrict__ beta,            // [C]
                   const T* __restrict__ output_gradient,    // [B, C, T] *
                   T* __restrict__ output,  // [B, C, T]; in the backward, the input's gradient
                   AlphaGradient* __restrict__ alpha_gradient,  // [C] *
                   BetaGradient* __restrict__ beta_gradient,    // [C] *
                   Sum* __restrict__ partials,                  // [C, parts, 2] *
                   const SnakeTiledParams p) {
  const int ratio = p.up.ratio;
  Sum* f = reinterpret_cast<Sum*>(shared_memory());
  Sum* g = f + p.up.taps;
  Sum* x = g + p.down.taps + 2 * p.margin;
  Sum* dy = x + p.low_count();
  Sum* high = dy - 2 * p.margin + p.low_count() + ratio * p.margin;
  Sum* scratch = high - ratio * p.margin + p.high_count();
  for (int k = thread_index(); k < p.up.taps; k += block_threads())
    f[k] = static_cast<Sum>(ratio) * as_sum(up_filter[k]);
  for (int k = thread_index(); k < p.down.taps; k += block_threads()) g[k] = as_sum(down_filter[k]);

  FT_NO_UNROLL
  for (i64 tile = blockIdx.x; tile < p.tiles; tile += gridDim.x) {
    const i64 channel = tile / p.parts;
    const i64 sample = tile % p.parts / p.tiles_per_row;
    const i64 start = tile % p.tiles_per_row * p.tile;
    // The row's end samples, counted from the tile's start; but no further away than is staged.
    const int first = static_cast<int>(greater<i64>(-start, -p.low_count()));
    const int last = static_cast<int>(lesser<i64>(p.length - 1 - start, p.low_count()));
    const int count = lesser(p.tile, last + 1);
    const Snake<Sum> snake = snake_of(alpha[channel], beta[channel], p.eps);

    for (int t = thread_index() - 2 * p.margin; t < count + 2 * p.margin; t += block_threads()) {
      const int inside = lesser(greater(t, first), last);
      x[t] = widen(input[p.input.row(sample, channel) + (start + inside) * p.input.time]);
      if (kBackward)
        dy[t] = t == inside
                    ? widen(output_gradient[p.gradient.row(sample, channel) + (start + t) * p.gradient.time])
                    : 0;
    }
    __syncthreads();

    const int first_high = ratio * first;
    const int last_high = ratio * (last + 1) - 1;
    Sum totals[2] = {};
    for (int m = thread_index() - ratio * p.margin; m < ratio * (count + p.margin); m += block_threads()) {
      const int inside = lesser(greater(m, first_high), last_high);
      const Sum u = go_up(p.up, f, x, inside);
      if constexpr (kBackward) {
        Sum w = go_up(p.down, g, dy, inside);
        if (m == first_high) w += overhang<true>(p.down, g, dy + first, false);
        if (m == last_high) w += overhang<true>(p.down, g, dy + last, true);
        Sum sums[2] = {};
        high[m] = m == inside ? differentiate(snake, u, w, sums) : 0;
        if (!within(m, ratio * count)) continue;
        totals[0] += sums[0];
        totals[1] += sums[1];
      } else {
        high[m] = activate(snake, u);
      }
    }
    __syncthreads();

    for (int t = thread_index(); t < count; t += block_threads()) {
      Sum result = kBackward ? go_down(p.up, f, high, t) : go_down(p.down, g, high, t);
      if (kBackward && t == first) result += overhang<false>(p.up, f, high + first_high, false);
      if (kBackward && t == last) result += overhang<false>(p.up, f, high + last_high, true);
      output[p.output.row(sample, channel) + (start + t) * p.output.time] = narrow<T>(result);
    }
    if constexpr (kBackward)
      finish_part(snake, totals, scratch, tile % p.parts, p.parts, partials, alpha_gradient, beta_gradient,
                  channel);
  }
}

}  // namespace ft

#endif
