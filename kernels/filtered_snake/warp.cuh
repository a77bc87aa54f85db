// filtered_snake and its backward from registers, for filters that are known at compile time.
//
// A lane takes a run of kRun samples of one row, and gets the halos of both filters from its neighbours by
// shuffles. So a warp's tile is 30 runs, and its first and last lane only supply halos. A block stays in one
// channel, and its warps take tiles in turn, through the batch. Unless kOneTile, a warp loads its next tile
// while it works on one.
//
// A run is aligned in memory to kVector elements, so with kRagged it may start before its row, or end after
// it. With a kVector of 1, the operands may have any strides.
//
// Constants: those of filter.cuh, and kBlocks, the blocks of 256 threads
// whose registers must fit a multiprocessor.
#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/filtered_snake/stage.cuh"

namespace ft {

constexpr int kRunsPerTile = 30;

struct SnakeWarpParams {
  ReadAhead ahead;
  SignalView input;
  SignalView gradient;
  SignalView output;
  double eps;
  Divisor parts;  // blocks to a channel
  Divisor runs_per_row;
  int runs;  // of a channel
  int length;
  int tiles_per_warp;
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/filtered_snake/filter.cuh"

namespace ft {

constexpr int kHighRun = kRatio * kRun;

// A lane's samples, between its two halos.
template <int kLength, int kHalo>
struct Samples {
  FT_INLINE Sum& operator[](int i) { return values[kHalo + i]; }
  FT_INLINE const Sum& operator[](int i) const { return values[kHalo + i]; }

  FT_INLINE void exchange_halos() {
    FT_UNROLL
    for (int i = 0; i < kHalo; ++i) {
      values[i] = from_lane_before(values[kLength + i]);
      values[kHalo + kLength + i] = from_lane_after(values[kHalo + i]);
    }
  }

  // Fills the halos that lie outside the row: with zeros, or with the end sample.
  template <bool kZeros>
  FT_INLINE void close_ends(bool first, bool last) {
    FT_UNROLL
    for (int i = 0; i < kHalo; ++i) {
      if (first) values[i] = kZeros ? 0 : values[kHalo];
      if (last) values[kHalo + kLength + i] = kZeros ? 0 : values[kHalo + kLength - 1];
    }
  }

  Sum values[kLength + 2 * kHalo];
};

struct Run {
  unsigned sample;  // of the batch
  int start;        // in its row; the row's length for a lane that has no run

  FT_INLINE bool is_whole(int length) const {
    return kRagged ? start >= 0 && start + kRun <= length : start < length;
  }
};

struct Loaded {
  Pack<T, kVector> packs[kRun / kVector];
};

// `signal` points to the channel. Samples outside the row are zeros, or else the end sample.
template <bool kZeros>
FT_INLINE Loaded load(const T* signal, const SignalView& view, const Run& run, int length) {
  const T* row = signal + run.sample * view.batch;
  const i64 step = kVector > 1 ? 1 : view.time;
  Loaded loaded{};
  if (run.is_whole(length)) {
    FT_UNROLL
    for (int i = 0; i < kRun; i += kVector)
      loaded.packs[i / kVector] = load_pack<kVector>(row + run.start * step + i * step);
  } else if (kRagged && run.start < length) {
    struct {
      T values[kRun];
    } single{};
    FT_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (!kZeros || within(run.start + i, length))
        single.values[i] = row[lesser(greater(run.start + i, 0), length - 1) * step];
    }
    loaded = reinterpreted<Loaded>(single);
  }
  return loaded;
}

FT_INLINE void store(const Sum* values, T* signal, const SignalView& view, const Run& run, int length) {
  const i64 step = kVector > 1 ? 1 : view.time;
  T* first = signal + (run.sample * view.batch + run.start * step);
  if (run.is_whole(length)) {
    FT_UNROLL
    for (int i = 0; i < kRun; i += kVector) store_pack<kVector>(first + i * step, values + i);
  } else if (kRagged) {
    FT_UNROLL
    for (int i = 0; i < kRun; ++i) {
      if (within(run.start + i, length)) first[i * step] = narrow<T>(values[i]);
    }
  }
}

// Where a run lies against the ends of its row. The two conditions on the whole warp keep the rare paths out
// of the common one.
struct Ends {
  FT_INLINE Ends(const Run& run, int length)
      : first_at{-run.start},
        last_at{length - 1 - run.start},
        first{first_at >= 0},
        last{last_at < kRun},
        any{in_any_lane(first || last)},
        any_ragged{kRagged && in_any_lane(first_at > 0 || within(last_at, kRun - 1))} {}

  // Only a run's first kVector samples can lie before the row.
  FT_INLINE bool is_before(int t) const { return t < kVector - 1 && t < first_at; }

  // Calls `at_first(t)` or `at_last(t)`, with a constant t, if sample t of the run is that end of the row.
  template <class AtFirst, class AtLast>
  FT_INLINE void visit(AtFirst at_first, AtLast at_last) const {
    if (any_ragged) {
      FT_UNROLL
      for (int t = 0; t < kRun; ++t) {
        if (t < kVector && t == first_at) at_first(t);
        if (t == last_at) at_last(t);
      }
    } else if (any) {
      if (first) at_first(0);
      if (last) at_last(kRun - 1);
    }
  }

  int first_at, last_at;  // the row's end samples, counted from the run's start
  bool first, last, any, any_ragged;
};

template <bool kZeros, class Values>
FT_INLINE void fill_halos(Values& values, const Ends& ends) {
  values.exchange_halos();
  if (ends.any) {
    values.template close_ends<kZeros>(ends.first, ends.last);
    keep_apart();
  }
}

template <bool kZeros, int kHalo>
FT_INLINE Samples<kRun, kHalo> unpack(const Loaded& loaded, const Ends& ends) {
  Samples<kRun, kHalo> samples;
  FT_UNROLL
  for (int t = 0; t < kRun; ++t) samples[t] = element_of(loaded.packs, t);
  fill_halos<kZeros>(samples, ends);
  return samples;
}

FT_INLINE void forward(const UpFilter& f, const DownFilter& g, const Snake<Sum>& snake, const Loaded& input,
                       const Ends& ends, Sum* y) {
  const auto x = unpack<false, kUpLowHalo>(input, ends);
  Samples<kHighRun, kDownHighHalo> v;
  FT_UNROLL
  for (int m = 0; m < kHighRun; ++m) v[m] = activate(snake, f.up(x, m));
  if (ends.any_ragged) {
    FT_UNROLL
    for (int m = kHighRun - kRatio - 1; m >= 0; --m) {
      if (ends.is_before(m / kRatio)) v[m] = v[m + 1];
    }
    FT_UNROLL
    for (int m = kRatio; m < kHighRun; ++m) {
      if (m / kRatio > ends.last_at) v[m] = v[m - 1];
    }
    keep_apart();
  }
  fill_halos<false>(v, ends);
  FT_UNROLL
  for (int t = 0; t < kRun; ++t) y[t] = g.down(v, t);
}

FT_INLINE void backward(const UpFilter& f, const DownFilter& g, const Snake<Sum>& snake, const Loaded& input,
                        const Loaded& gradient, const Ends& ends, Sum* dx, Sum (&totals)[2]) {
  const auto dy = unpack<true, kDownLowHalo>(gradient, ends);
  Samples<kHighRun, kUpHighHalo> w;
  FT_UNROLL
  for (int m = 0; m < kHighRun; ++m) w[m] = g.up(dy, m);
  ends.visit([&](int t) { g.fold_up<false>(dy, t, w); }, [&](int t) { g.fold_up<true>(dy, t, w); });
  if (ends.any_ragged) {
    FT_UNROLL
    for (int m = 0; m < kHighRun; ++m) {
      if (ends.is_before(m / kRatio) || m / kRatio > ends.last_at) w[m] = 0;
    }
    keep_apart();
  }
  const auto x = unpack<false, kUpLowHalo>(input, ends);
  FT_UNROLL
  for (int m = 0; m < kHighRun; ++m) w[m] = differentiate(snake, f.up(x, m), w[m], totals);
  fill_halos<true>(w, ends);
  FT_UNROLL
  for (int t = 0; t < kRun; ++t) dx[t] = f.down(w, t);
  ends.visit([&](int t) { f.fold_down<false>(w, t, dx); }, [&](int t) { f.fold_down<true>(w, t, dx); });
}

// Its name is filtered_snake_warp, or filtered_snake_backward_warp. The forward gets no operand that is
// marked *.
extern "C" __global__ void __launch_bounds__(256, kBlocks)
    FT_KERNEL_NAME(const T* __restrict__ input,              // [B, C, T]
                   const UpTap* __restrict__ up_filter,      // [kUpTaps]
                   const DownTap* __restrict__ down_filter,  // [kDownTaps]
                   const Alpha* __restrict__ alpha,          // [C]
                   const Beta* __restrict__ beta,            // [C]
                   const T* __restrict__ output_gradient,    // [B, C, T] *
                   T* __restrict__ output,  // [B, C, T]; in the backward, the input's gradient
                   AlphaGradient* __restrict__ alpha_gradient,  // [C] *
                   BetaGradient* __restrict__ beta_gradient,    // [C] *
                   Sum* __restrict__ partials,                  // [C, parts, 2] *
                   const SnakeWarpParams p) {
  if (!kBackward) p.ahead.start(input);  // the backward gains nothing from it
  int channel = block_index();
  const int part = p.parts.divmod(channel);
  input += channel * p.input.channel;
  if (kBackward) output_gradient += channel * p.gradient.channel;
  output += channel * p.output.channel;
  const int lane = thread_index() % 32;
  const int tiles = kOneTile ? 1 : p.tiles_per_warp;
  const int step = block_threads() / 32 * kRunsPerTile;
  int first_run = part * tiles * step + thread_index() / 32 * kRunsPerTile;

  Run next;
  Loaded next_input;
  Loaded next_gradient;
  const auto fetch = [&] {
    const int number = first_run + lane - 1;
    int sample = greater(number, 0);
    next.start = p.runs_per_row.divmod(sample) * kRun;
    next.sample = sample;
    if (kRagged) next.start -= misalignment<kVector>(input + next.sample * p.input.batch);
    if (!within(number, p.runs)) next = {0, p.length};
    next_input = load<false>(input, p.input, next, p.length);
    if (kBackward) next_gradient = load<true>(output_gradient, p.gradient, next, p.length);
  };
  fetch();
  const UpFilter f{up_filter, kRatio};
  const DownFilter g{down_filter, 1};
  const Snake<Sum> snake = snake_of(alpha[channel], beta[channel], p.eps);

  Sum totals[2] = {};
  FT_NO_UNROLL
  for (int left = tiles; left > 0 && first_run < p.runs; --left) {
    const Run run = next;
    const Loaded own_input = next_input;
    const Loaded own_gradient = kBackward ? next_gradient : Loaded{};
    first_run += step;
    if (left > 1) fetch();

    const Ends ends{run, p.length};
    const bool owns = within(lane - 1, kRunsPerTile) && run.start < p.length;
    Sum results[kRun];
    if constexpr (kBackward) {
      Sum sums[2] = {};
      backward(f, g, snake, own_input, own_gradient, ends, results, sums);
      if (owns) {
        totals[0] += sums[0];
        totals[1] += sums[1];
      }
    } else {
      forward(f, g, snake, own_input, ends, results);
    }
    if (owns) store(results, output, p.output, run, p.length);
  }
  if constexpr (kBackward) {
    finish_part(snake, totals, reinterpret_cast<Sum*>(shared_memory()), part, p.parts.value, partials,
                alpha_gradient, beta_gradient, channel);
  }
}

}  // namespace ft

#endif
