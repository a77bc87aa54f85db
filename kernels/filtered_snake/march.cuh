// filtered_snake and its backward where channels are adjacent in memory, for filters that are known at
// compile time.
//
// A thread marches along a segment of one row, kMarchRun samples at a step, and its neighbours take the next
// channels. It keeps the halos of both filters in registers from one step to the next, and loads a step
// ahead. The high samples run kAhead low samples before the outputs, so a first step only fills the halos.
//
// Constants: those of filter.cuh, and kBlocks, the blocks of 128 threads whose registers must fit a
// multiprocessor.
#pragma once

#include "kernels/filtered_snake/stage.cuh"

namespace ft {

constexpr int kMarchRun = 8;

// The low samples that cover the halo of the filter that goes down.
constexpr int march_lead(const FirStage& last) { return greater(divide_up(last.high_halo(), last.ratio), 1); }

struct SnakeMarchParams {
  SignalView input;
  SignalView gradient;
  SignalView output;
  double eps;
  Divisor channels;
  Divisor segments;  // of a row
  int parts;         // segments of a channel
  int segment;       // its length, in whole steps
  int length;
  int unused;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/filtered_snake/filter.cuh"

namespace ft {

constexpr int kAhead = march_lead(kBackward ? kUp : kDown);

// A step's new samples come after kOld earlier ones. Index 0 is kBefore from the start.
template <int kOld, int kNew, int kBefore>
struct Window {
  FT_INLINE Sum& operator[](int i) { return values[kBefore + i]; }
  FT_INLINE const Sum& operator[](int i) const { return values[kBefore + i]; }

  FT_INLINE void advance() {
    FT_UNROLL
    for (int i = 0; i < kOld; ++i) values[i] = values[kNew + i];
  }

  Sum values[kOld + kNew] = {};
};

// One row of an input, around the samples whose high ones a step makes. Outside the row it has zeros, or else
// the end sample.
template <int kHalo, bool kZeros>
class Source : public Window<2 * kHalo, kMarchRun, kHalo> {
 public:
  FT_INLINE Source(const T* row, i64 stride, int length) : row_{row}, stride_{stride}, length_{length} {}

  // For a first step that begins at sample `at`.
  FT_INLINE void start(int at) {
    FT_UNROLL
    for (int i = 0; i < 2 * kHalo; ++i) this->values[kMarchRun + i] = widen(sample(at - kHalo + i));
    fetch(at);
  }

  FT_INLINE void fetch(int at) {
    at += kHalo;
    if (at >= 0 && at + kMarchRun <= length_) {
      const T* address = row_ + at * stride_;
      FT_UNROLL
      for (int i = 0; i < kMarchRun; ++i, address += stride_) next_[i] = *address;
    } else {
      FT_UNROLL
      for (int i = 0; i < kMarchRun; ++i) next_[i] = sample(at + i);
      keep_apart();
    }
  }

  FT_INLINE void take_fetched() {
    this->advance();
    FT_UNROLL
    for (int i = 0; i < kMarchRun; ++i) this->values[2 * kHalo + i] = widen(next_[i]);
  }

 private:
  FT_INLINE T sample(int t) const {
    return kZeros && !within(t, length_) ? T{} : row_[lesser(greater(t, 0), length_ - 1) * stride_];
  }

  const T* row_;
  i64 stride_;
  int length_;
  T next_[kMarchRun];
};

using Input = Source<kUpLowHalo, false>;
using Gradient = Source<kDownLowHalo, true>;
// Counted from the step's first output.
using High = Window<2 * kRatio * kAhead, kRatio * kMarchRun, kRatio * kAhead>;

// A step's new high samples, which are those of the row's samples from `at` on.
struct Step {
  FT_INLINE bool has_first() const { return at == kAhead - kMarchRun; }
  FT_INLINE bool has_end() const { return has_first() || at + kMarchRun >= length; }

  int at, length;
};

constexpr int kFirstAt = kMarchRun - kAhead;  // the row's first sample, in the step that has it

FT_INLINE void go_up(const UpFilter& f, const Snake<Sum>& snake, const Input& x, const Step& step, Sum* v) {
  FT_UNROLL
  for (int m = 0; m < kRatio * kMarchRun; ++m) v[m] = activate(snake, f.up(x, m));
  if (!step.has_end()) return;
  FT_UNROLL
  for (int m = 0; m < kRatio * kMarchRun; ++m) {
    if (m < kRatio * kFirstAt && step.has_first()) v[m] = v[kRatio * kFirstAt];
    if (step.at + m / kRatio >= step.length) v[m] = v[m - 1];
  }
}

// Of a segment's first and last step, the totals take only the samples in the segment.
FT_INLINE void go_up(const UpFilter& f, const DownFilter& g, const Snake<Sum>& snake, const Input& x,
                     const Gradient& dy, const Step& step, bool is_first, bool is_last, Sum* w,
                     Sum (&totals)[2]) {
  FT_UNROLL
  for (int m = 0; m < kRatio * kMarchRun; ++m) w[m] = g.up(dy, m);
  if (step.has_end()) {
    if (step.has_first()) g.fold_up<false>(dy, kFirstAt, w);
    FT_UNROLL
    for (int t = 0; t < kMarchRun; ++t) {
      if (step.at + t == step.length - 1) g.fold_up<true>(dy, t, w);
      FT_UNROLL
      for (int m = kRatio * t; m < kRatio * (t + 1); ++m) {
        if (!within(step.at + t, step.length)) w[m] = 0;
      }
    }
  }
  Sum sums[2][2] = {};  // under the step's outputs, and under the next one's
  FT_UNROLL
  for (int m = 0; m < kRatio * kMarchRun; ++m)
    w[m] = differentiate(snake, f.up(x, m), w[m], sums[m < kRatio * kFirstAt ? 0 : 1]);
  FT_UNROLL
  for (int i = 0; i < 2; ++i) totals[i] += (is_first ? 0 : sums[0][i]) + (is_last ? 0 : sums[1][i]);
}

// Its name is filtered_snake_march, or filtered_snake_backward_march. The forward gets no operand that is
// marked *.
extern "C" __global__ void __launch_bounds__(128, kBlocks)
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
                   const SnakeMarchParams p) {
  int part = block_index() * block_threads() + thread_index();
  const int channel = p.channels.divmod(part);
  if (part >= p.parts) return;
  int sample = part;
  const int first = p.segments.divmod(sample) * p.segment;
  const int end = lesser(first + p.segment, p.length);
  Input x{input + p.input.row(sample, channel), p.input.time, p.length};
  Gradient dy{kBackward ? output_gradient + p.gradient.row(sample, channel) : nullptr, p.gradient.time,
              p.length};
  x.start(first - kFirstAt);
  if (kBackward) dy.start(first - kFirstAt);
  const UpFilter f{up_filter, kRatio};
  const DownFilter g{down_filter, 1};
  const Snake<Sum> snake = snake_of(alpha[channel], beta[channel], p.eps);
  output += p.output.row(sample, channel) + first * p.output.time;

  High high;
  Sum totals[2] = {};
  FT_NO_UNROLL
  for (int start = first - kMarchRun; start < end; start += kMarchRun) {
    const Step step{start + kAhead, p.length};
    const bool is_last = start + kMarchRun >= end;
    x.take_fetched();
    if (kBackward) dy.take_fetched();
    if (!is_last) x.fetch(step.at + kMarchRun);
    if (kBackward && !is_last) dy.fetch(step.at + kMarchRun);
    high.advance();
    if constexpr (kBackward) {
      go_up(f, g, snake, x, dy, step, start < first, is_last, &high[kRatio * kAhead], totals);
    } else {
      go_up(f, snake, x, step, &high[kRatio * kAhead]);
    }
    if (start < first) continue;

    Sum results[kMarchRun];
    FT_UNROLL
    for (int t = 0; t < kMarchRun; ++t) results[t] = kBackward ? f.down(high, t) : g.down(high, t);
    if (kBackward && start == 0) f.fold_down<false>(high, 0, results);
    if (start + kMarchRun < p.length) {
      FT_UNROLL
      for (int t = 0; t < kMarchRun; ++t, output += p.output.time) *output = narrow<T>(results[t]);
      continue;
    }
    FT_UNROLL
    for (int t = 0; t < kMarchRun; ++t, output += p.output.time) {
      if (kBackward && start + t == p.length - 1) f.fold_down<true>(high, t, results);
      if (start + t < p.length) *output = narrow<T>(results[t]);
    }
  }
  if constexpr (kBackward)
    store_part(snake, totals, part, p.parts, partials, alpha_gradient, beta_gradient, channel);
}

}  // namespace ft

#endif
