// filtered_lrelu in each direction on the tensor cores, for 16-bit tensors with contiguous rows.
//
// A block is one warp. It walks down a segment of a strip of one plane, 16 output rows to a step. Each pass
// is a product with a banded matrix (bands.cuh), and one product's result is rounded and feeds the next from
// registers. A 2-D filter is a band for each of its rows, going up, or for each of its columns, going down.
//
// The warp leaves the sum of its outputs in the workspace. A band's zeros spread an infinity or a NaN, and a
// value may overflow between passes; the sum is then not finite, and tiled.cuh makes the plane again.
//
// Constants: those of operands.cuh; kUp and kDown, each 2 or 4; kBlocks, the strip's width; kUpRows, the
// input rows that a middle row reads through a 2-D filter; kDownColumns, those of a 2-D filter; kClamps;
// kLoadVector and kStoreVector, 1 or 2 elements; and kWarps, how many a multiprocessor should hold.
#pragma once

#include "kernels/common/warp.cuh"
#include "kernels/filtered_lrelu/bands.cuh"
#include "kernels/filtered_lrelu/strip.cuh"

namespace ft {

using MiddleBlock = unsigned[2][2];  // see bands.cuh

// The forward carries the middle image negated. A sign bit then tells a positive sample from a zero.
constexpr float kMiddleSign = kReadsState ? 1 : -1;

FT_INLINE unsigned rounded(const float (&sums)[4], int row) {
  return narrow_pair<T>(sums[2 * row], sums[2 * row + 1]);
}

class UpStep {
 public:
  FT_INLINE UpStep(const LreluStripParams& p, const Strip& strip, const UpTap* filter, float bias)
      : height_{static_cast<int>(p.common.y.input)} {
    const auto scale = static_cast<float>(p.common.up_scale);
    const float last_scale = kMiddleSign * p.common.gates.Gate<float>::gain * scale;
    if constexpr (kUpFull) {
      const UpWeights weights{filter, p.y.up_taps, p.x.up_taps, last_scale * scale};
      FT_UNROLL
      for (int i = 0; i < 2 * kUpRows; ++i)
        band_up_x(weights, 2 * (i / 2) + p.y.up_shift - i % 2, p.x.up_shift, 0, along_x_[i]);
    } else {
      FT_UNROLL
      for (int i = 0; i < kShared; ++i) {
        band_up_x({filter, 1, p.x.up_taps, scale}, 0, p.x.up_shift, 16 * i, along_x_[i]);
        FT_UNROLL
        for (int j = 0; j < 4; ++j)
          band_up_y({filter, 1, p.y.up_taps, last_scale}, p.y.up_shift, 16 * i + j % 2, j / 2 == 1,
                    along_y_[j / 2][i][j % 2]);
      }
    }
    FT_UNROLL
    for (int group = 0; group < strip_shape().input_groups(); ++group) {
      const int column = strip.input_x + 8 * group + 2 * lane_t();
      const int width = static_cast<int>(p.common.x.input);
      biases_[group] = narrow_pair<T>(within(column, width) ? bias : 0, within(column + 1, width) ? bias : 0);
    }
  }

  // Takes the 8 input rows before the first step's, which are at `stage` and are the plane's from `top`.
  FT_INLINE void begin(const char* stage, int top) {
    FT_UNROLL
    for (int x = 0; x < kBlocks; ++x) filter_rows(stage, top, 0, x, 0);
  }

  // Makes block (y, x) of a step. The blocks of a column must come in order.
  FT_INLINE void make(const char* stage, int top, int y, int x, MiddleBlock& middle) {
    float sums[2][4] = {};
    if constexpr (kUpFull) {
      FT_UNROLL
      for (int i = 0; i < kUpRows; ++i) {
        unsigned rows[2];
        load_rows(stage, top, 8 * y + i, x, rows);
        multiply_add<T>(along_x_[2 * i], rows, sums[0]);
        multiply_add<T>(along_x_[2 * i + 1], rows, sums[1]);
      }
    } else {
      // The new rows take the place of the older 8, so every second band is swapped.
      const int swapped = y / kShared % 2;
      if (y % kShared == 0) filter_rows(stage, top, 8 * (y / kShared), x, 1 - swapped);
      multiply_add<T>(window_[x], along_y_[swapped][y % kShared][0], sums[0]);
      multiply_add<T>(window_[x], along_y_[swapped][y % kShared][1], sums[1]);
      if (strip_shape().step_rows() == 8 && y == kDown - 1) {
        window_[x][0] = window_[x][2];
        window_[x][1] = window_[x][3];
      }
    }
    FT_UNROLL
    for (int i = 0; i < 4; ++i) middle[i / 2][i % 2] = rounded(sums[i % 2], i / 2);
  }

 private:
  static constexpr int kShared = kUp / 2;  // the blocks, along an axis, that read the same 16 inputs

  // 8 staged rows from `row`, of the 16 columns that block x reads, with the bias.
  FT_INLINE void load_rows(const char* stage, int top, int row, int x, unsigned (&rows)[2]) const {
    const int lane = thread_index();
    load_matrices(stage + (lane & 7) * strip_shape().input_pitch() + 2 * (lane & 8),
                  row * strip_shape().input_pitch() + 16 * (x / kShared), rows);
    if constexpr (kAddsBias) {
      const unsigned inside = within(top + row + lane_g(), height_) ? pair_of<T>(1) : 0;
      FT_UNROLL
      for (int i = 0; i < 2; ++i) rows[i] = pair_multiply_add<T>(biases_[x / kShared + i], inside, rows[i]);
    }
  }

  FT_INLINE void filter_rows(const char* stage, int top, int row, int x, int half) {
    if (x % kShared == 0) load_rows(stage, top, row, x, rows_[row / 8]);
    float sums[4] = {};
    multiply_add<T>(along_x_[x % kShared], rows_[row / 8], sums);
    window_[x][2 * half] = rounded(sums, 0);
    window_[x][2 * half + 1] = rounded(sums, 1);
  }

  int height_;
  unsigned along_x_[kUpFull ? 2 * kUpRows : kShared][4];
  unsigned along_y_[2][kShared][2][2];
  unsigned biases_[strip_shape().input_groups()];  // zero outside the plane
  unsigned rows_[strip_shape().step_rows() / 8][2];
  unsigned window_[kBlocks][4];  // 16 input rows, filtered along x
};

class PairGate {
 public:
  FT_INLINE explicit PairGate(const LreluParams& p)
      : slope_{pair_of<T>(p.gates.slope)}, clamp_{pair_of<T>(p.gates.Gate<float>::clamp)} {}

  // `state` is this lane's two staged bytes.
  FT_INLINE void apply(MiddleBlock& middle, unsigned short* state) const {
    if constexpr (kReadsState) {
      scale(middle, *state);
    } else {
      const unsigned bits = activate(middle);
      if (kWritesState) *state = static_cast<unsigned short>(bits + (bits >> 16));
    }
  }

 private:
  // The state of the first two rows is in the result's low half, and that of the others in its high half.
  FT_INLINE unsigned activate(MiddleBlock& middle) const {
    constexpr unsigned kSigns = 0xFBD9;
    unsigned bits = 0;
    FT_UNROLL
    for (int q = 0; q < 2; ++q) {
      const unsigned places = 0x10100101U << 2 * q;
      bits |= pick_bytes(middle[0][q], middle[1][q], kSigns) & places * kPositive;
      unsigned room[2];
      FT_UNROLL
      for (int x = 0; x < 2; ++x) {
        const unsigned value = pair_min<T>(middle[x][q], pair_multiply<T>(middle[x][q], slope_));
        room[x] = pair_room<T>(value, clamp_);
        middle[x][q] = kClamps ? pair_clamp<T>(value, clamp_) : value;
      }
      if (kClamps) bits |= pick_bytes(room[0], room[1], kSigns) & places * kClamped;
    }
    return bits;
  }

  // A sample's two bits pick its factor's bytes from two tables: of the slope, 1, 0 and 0.
  FT_INLINE void scale(MiddleBlock& middle, unsigned bits) const {
    const unsigned factors = pick_bytes(slope_, pair_of<T>(1), 0x5140);
    FT_UNROLL
    for (int q = 0; q < 2; ++q) {
      const unsigned selector = bits >> 2 * q & 0x3333;
      const unsigned low = pick_bytes(factors & 0xFFFF, 0, selector);
      const unsigned high = pick_bytes(factors >> 16, 0, selector);
      middle[0][q] = pair_multiply<T>(middle[0][q], pick_bytes(low, high, 0x5140));
      middle[1][q] = pair_multiply<T>(middle[1][q], pick_bytes(low, high, 0x7362));
    }
  }

  unsigned slope_;
  unsigned clamp_;
};

// Both down steps have `run(make, shared)`. It gets each of a step's blocks from `make(y, x, block)`, and
// stages the outputs.

class SeparableDownStep {
 public:
  FT_INLINE SeparableDownStep(const LreluStripParams& p, const DownTap* filter) {
    const auto scale = static_cast<float>(p.common.down_scale);
    FT_UNROLL
    for (int i = 0; i < 3 * kHalf; ++i)
      band_down_y({filter, 1, p.y.down_taps, kMiddleSign * scale}, 0, p.y.down_shift, 16 * (i - kHalf),
                  along_y_[i]);
    FT_UNROLL
    for (int i = 0; i < kDown; ++i)
      band_down_x({filter, 1, p.x.down_taps, scale}, p.x.down_shift, 16 * i, along_x_[i]);
  }

  template <class Make>
  FT_INLINE void run(Make make, char* shared) {
    constexpr int kPitch = strip_shape().output_pitch();
    char* staged = shared + strip_shape().output_start() + lane_g() * kPitch + 4 * lane_t();
    float outputs[kBlocks / kHalf][4] = {};
    FT_UNROLL
    for (int x = 0; x < kBlocks; ++x) {
      float sums[2][4] = {};
      FT_UNROLL
      for (int y = -kHalf; y < kDown; ++y) {
        MiddleBlock& middle = kept_[x][(y + kHalf) % kHalf];
        if (y >= 0) make(y, x, middle);
        multiply_add<T>(along_y_[y + kHalf], middle[0], sums[0]);
        multiply_add<T>(along_y_[y + kHalf], middle[1], sums[1]);
      }
      const unsigned columns[4] = {rounded(sums[0], 0), rounded(sums[0], 1), rounded(sums[1], 0),
                                   rounded(sums[1], 1)};
      const int group = x / kHalf;
      if (group < strip_shape().output_groups())
        multiply_add<T>(columns, along_x_[x % kHalf], outputs[group]);
      if (group == 0) continue;
      multiply_add<T>(columns, along_x_[kHalf + x % kHalf], outputs[group - 1]);
      FT_UNROLL
      for (int i = 0; i < 2 && (x + 1) % kHalf == 0; ++i)
        *reinterpret_cast<unsigned*>(staged + 8 * i * kPitch + 16 * (group - 1)) =
            rounded(outputs[group - 1], i);
    }
  }

 private:
  static constexpr int kHalf = kDown / 2;  // the blocks from one group of 8 outputs to the next

  unsigned along_y_[3 * kHalf][4];
  unsigned along_x_[kDown][2];
  MiddleBlock kept_[kBlocks][kHalf] = {};  // the last ones of the step before
};

// The middle image goes through shared memory, after which each group of four lanes has all the columns of
// kRun adjacent outputs. A shift along x is then a change of register. Of the 16 rows of sums, 8 end while
// the other 8 begin.
class FullDownStep {
 public:
  FT_INLINE FullDownStep(const LreluStripParams& p, const DownTap* filter) {
    const auto scale = static_cast<float>(p.common.down_scale * p.common.down_scale);
    FT_UNROLL
    for (int i = 0; i < kDownColumns; ++i)
      band_down_y({filter, p.y.down_taps, kDownColumns, kMiddleSign * scale}, i, p.y.down_shift, 0,
                  along_y_[i]);
  }

  template <class Make>
  FT_INLINE void run(Make make, char* shared) {
    auto* pairs = reinterpret_cast<Pack<unsigned, 4>*>(shared + strip_shape().middle_start());
    FT_UNROLL
    for (int y = 0; y < 2; ++y) {
      FT_UNROLL
      for (int x = 0; x < kBlocks; ++x) {
        MiddleBlock middle;
        make(y, x, middle);
        pairs[32 * x + thread_index()] = {{middle[0][0], middle[0][1], middle[1][0], middle[1][1]}};
      }
      sync_warp();
      FT_UNROLL
      for (int i = 0; i < kRun + (kDownColumns - 1) / 2; ++i)
        add_columns(pairs[4 * (kRun * lane_g() + i) + lane_t()], i);
      stage_rows(shared + strip_shape().output_start() + (8 * y + lane_g()) * strip_shape().output_pitch());
      sync_warp();
    }
  }

 private:
  static constexpr int kRun = strip_shape().output_groups();

  FT_INLINE void add_columns(const Pack<unsigned, 4> pair, int index) {
    FT_UNROLL
    for (int i = 0; i < 2 * kRun; ++i) {
      const int tap = 2 * (index - i % kRun) + i / kRun;
      const unsigned column[2] = {pair.words[i / kRun * 2], pair.words[i / kRun * 2 + 1]};
      if (within(tap, kDownColumns)) multiply_add<T>(along_y_[tap], column, sums_[i % kRun]);
    }
  }

  FT_INLINE void stage_rows(char* row) {
    const auto output = [&](int i) { return sums_[i % kRun][i / kRun]; };
    FT_UNROLL
    for (int i = 0; i < kRun; ++i)
      reinterpret_cast<unsigned*>(row)[kRun * lane_t() + i] =
          narrow_pair<T>(output(2 * i), output(2 * i + 1));
    FT_UNROLL
    for (int i = 0; i < 2 * kRun; ++i) {
      sums_[i / 2][i % 2] = sums_[i / 2][2 + i % 2];
      sums_[i / 2][2 + i % 2] = 0;
    }
  }

  unsigned along_y_[kDownColumns][4];
  float sums_[kRun][4] = {};
};

// Its name is the operator's, and then _tensor_core.
extern "C" __global__ void __launch_bounds__(32, kWarps)
    FT_KERNEL_NAME(const T* __restrict__ input,              // [N, C, H, W]
                   const UpTap* __restrict__ up_filter,      // optional
                   const DownTap* __restrict__ down_filter,  // optional
                   const Bias* __restrict__ bias,            // [C], optional
                   StateByte* __restrict__ state,            // read, written or absent
                   T* __restrict__ output,                   // [N, C, h, w]
                   float* __restrict__ partials,             // [N, C, segments, strips]
                   const LreluStripParams p) {
  constexpr int kStageBytes = strip_shape().stage_bytes();
  char* shared = shared_memory();
  const Strip strip{p, input, state, output};
  if (!kUpFull) strip.load_input<8>(shared + kStageBytes, strip.input_y);
  end_copy_group();
  strip.load(shared, 0);
  end_copy_group();

  UpStep up{p, strip, up_filter, bias_of(bias, strip.channel)};
  const PairGate gate{p.common};
  typename Choose<kDownFull, FullDownStep, SeparableDownStep>::Type down{p, down_filter};
  wait_for_copy_groups<1>();
  sync_warp();
  if (!kUpFull) up.begin(shared + kStageBytes, strip.input_y);

  float sums[4] = {};
  FT_NO_UNROLL
  for (int step = 0; step < strip.steps; ++step) {
    char* stage = shared + (step & 1) * kStageBytes;
    sync_warp();
    if (step + 1 < strip.steps) strip.load(shared + (~step & 1) * kStageBytes, step + 1);
    end_copy_group();
    wait_for_copy_groups<1>();
    sync_warp();

    const int top = strip.input_y + step * strip_shape().step_rows() + (kUpFull ? 0 : 8);
    char* bytes = stage + strip_shape().state_start() + lane_t() * strip_shape().state_pitch() + 2 * lane_g();
    down.run(
        [&](int y, int x, MiddleBlock& middle) {
          up.make(stage, top, y, x, middle);
          gate.apply(middle,
                     reinterpret_cast<unsigned short*>(bytes + 4 * y * strip_shape().state_pitch() + 16 * x));
        },
        shared);
    sync_warp();
    strip.store(stage, shared + strip_shape().output_start(), step, sums);
  }

  float total = sums[0] + sums[2];
  FT_UNROLL
  for (int apart = 4; apart < 32; apart *= 2) total += exchange(total, apart);
  if (thread_index() == 0) partials[block_index()] = total;
}

}  // namespace ft
