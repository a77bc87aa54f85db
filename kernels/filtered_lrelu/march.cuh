// filtered_lrelu in each direction from registers, on the ordinary arithmetic units, for contiguous rows.
//
// A thread marches down four columns of the middle image, kRows rows to a step. It keeps the input rows that
// the next step reads again, and the sums of the outputs that have begun. For the pass down along x it gets
// columns from the lanes after it, so the last lanes of a warp, and of a plane's row, only supply those. A
// warp runs across the planes, so narrow ones leave no lane idle.
//
// Constants: those of operands.cuh and of passes.cuh; kRows; kReadAhead; and kBlocks, how many a
// multiprocessor should hold.
#pragma once

#include "kernels/filtered_lrelu/passes.cuh"

namespace ft {

constexpr int kMarchThreads = 64;

constexpr int outputs_per_lane(const FirPass& down_x) { return 4 / down_x.down; }
constexpr int halo_lanes(const FirPass& down_x) {
  return divide_up(down_x.span(outputs_per_lane(down_x)), 4) - 1;
}

struct LreluMarchParams {
  LreluParams common;
  Divisor blocks;  // to a segment of all the planes
  Divisor lanes;   // to a plane's row
  Divisor channels;
  int samples;
  int segments;
  int segment_rows;  // of the output
  int first_row;     // of the middle image, that the input reaches
  int last_row;
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/warp.cuh"

namespace ft {

constexpr int kOutputs = outputs_per_lane(passes().down_x);
constexpr int kOwnLanes = 32 - halo_lanes(passes().down_x);
constexpr int kInputColumns = passes().up_x.span(4);
constexpr int kMiddleColumns = greater(passes().down_x.span(kOutputs), 4);
constexpr int kNewRows = kRows / kUp;  // of the input, in a step
constexpr int kInputRows = greater(passes().up_y.span(kRows), kNewRows);
constexpr int kEndingRows = kRows / kDown;  // of the output, in a step
// The output rows that a step has terms of, counted from that of its first middle row.
constexpr int kFirstOpenRow = divide_up(kDownShiftY - kDownTapsY + 1, kDown);
constexpr int kOpenRows =
    greater(divide_down(kRows - 1 + kDownShiftY, kDown) - kFirstOpenRow + 1, kEndingRows);

FT_INLINE void prefetch([[maybe_unused]] const void* address) {
#ifdef __CUDA_ARCH__
  asm volatile("prefetch.global.L1 [%0];" ::"l"(address));
#endif
}

// Adds the terms of `sources` to the targets from row `first`. It goes by the filter's rows, so that few
// weights are in registers at a time.
template <int kSources, int kSourceWidth, int kTargets, int kWidth>
FT_INLINE void add_terms(const FirPass x, const FirPass y, const float* weights,
                         const float (&sources)[kSources][kSourceWidth], int first,
                         float (&targets)[kTargets][kWidth]) {
  FT_UNROLL
  for (int tap_y = 0; tap_y < y.taps; ++tap_y) {
    FT_UNROLL
    for (int target = 0; target < kTargets; ++target) {
      const int place = tap_y - y.tap(0, first + target);
      if (place >= 0 && place % y.up == 0 && place / y.up < kSources)
        add_row<kWidth>(x, sources[place / y.up], weights, tap_y * x.taps, targets[target]);
    }
  }
}

// Fills a row's columns after the fourth from the following lanes.
template <int kCount>
FT_INLINE void take_halo(float (&row)[kCount]) {
  FT_UNROLL
  for (int i = 4; i < kCount; ++i) row[i] = from_lane_after(row[i - 4]);
}

// Drops the first kCount rows. The last are then zeros.
template <int kCount, int kHeight, int kWidth>
FT_INLINE void move_up(float (&rows)[kHeight][kWidth]) {
  FT_UNROLL
  for (int row = 0; row < kHeight; ++row) {
    FT_UNROLL
    for (int i = 0; i < kWidth; ++i) rows[row][i] = row + kCount < kHeight ? rows[row + kCount][i] : 0;
  }
}

// Its name is the operator's, and then _march.
extern "C" __global__ void __launch_bounds__(kMarchThreads, kBlocks)
    FT_KERNEL_NAME(const T* __restrict__ input,              // [N, C, H, W]
                   const UpTap* __restrict__ up_filter,      // optional
                   const DownTap* __restrict__ down_filter,  // optional
                   const Bias* __restrict__ bias,            // [C], optional
                   StateByte* __restrict__ state,            // read, written or absent
                   T* __restrict__ output,                   // [N, C, h, w]
                   float* __restrict__ partials,             // [N, C, segments, lanes]
                   const LreluMarchParams p) {
  auto* weights = reinterpret_cast<float*>(shared_memory());
  stage_weights(p.common, up_filter, down_filter, weights);
  __syncthreads();

  int segment = block_index();
  const int warp = p.blocks.divmod(segment) * (kMarchThreads / 32) + thread_index() / 32;
  int sample = warp * kOwnLanes + thread_index() % 32;
  const int lane = p.lanes.divmod(sample);
  const int channel = p.channels.divmod(sample);
  const bool present = sample < p.samples;
  const bool own = present && thread_index() % 32 < kOwnLanes;
  const TileSpan x{p.common.x, passes().up_x, passes().down_x, lane, kOutputs};
  const TileSpan y{p.common.y, passes().up_y, passes().down_y, segment, p.segment_rows};
  const auto start = [&](const StridedView& view, int column) {
    return view.offset<i64>(present ? sample : 0, channel, 0, 0) + column;
  };
  input += start(p.common.input, x.input);
  output += start(p.common.output, x.output);
  const i64 state_start = start(p.common.state, x.middle);
  const bool has_state = present && within(x.middle, static_cast<int>(p.common.state.sizes[3]));
  const bool has_input = present && within(x.input, static_cast<int>(p.common.x.input));
  const float added = bias_of(bias, channel);

  float rows[kInputRows][kUpFull ? kInputColumns : 4] = {};
  // A row of the padding loads the first row and then drops it. So no load waits for another's condition, and
  // all of a step's are in flight together. A clamp would not do here: for sm_90, NVRTC 13.0 gets the
  // comparison of a clamped number with the original wrong.
  const auto load = [&](int place, int row) {
    const int width = present ? static_cast<int>(p.common.x.input) : 0;
    const bool real = within(row, static_cast<int>(p.common.y.input));
    const T* source =
        stepped(input, (real ? row : 0) * static_cast<int>(p.common.input.strides[2]), sizeof(T));
    float values[kInputColumns];
    FT_UNROLL
    for (int i = 0; i < kInputColumns; ++i) {
      const bool inside = within(x.input + i, width);
      values[i] = widen(load_pack<1>(source + i, inside).words[0]);
      if (kAddsBias) values[i] += inside ? added : 0;
    }
    float filtered[4] = {};
    if (!kUpFull) add_row<4>(passes().up_x, values, weights, 0, filtered);
    FT_UNROLL
    for (int i = 0; i < (kUpFull ? kInputColumns : 4); ++i)
      rows[place][i] = !real ? 0 : kUpFull ? values[i] : filtered[i];
  };

  float open[kOpenRows][kDownFull ? kOutputs : 4] = {};
  float total = 0;
  // Stores the outputs whose last terms are in the step from `top`.
  const auto end_rows = [&](int top) {
    FT_UNROLL
    for (int i = 0; i < kEndingRows; ++i) {
      float results[kOutputs] = {};
      float columns[kDownFull ? kOutputs : kMiddleColumns];
      FT_UNROLL
      for (int j = 0; j < (kDownFull ? kOutputs : 4); ++j) columns[j] = open[i][j];
      if constexpr (!kDownFull) {
        take_halo(columns);
        add_row<kOutputs>(passes().down_x, columns, weights + kDownWeightsStart, 0, results);
      }
      const int row = top / kDown + kFirstOpenRow + i;
      FT_UNROLL
      for (int j = 0; j < kOutputs; ++j) {
        if (!own || j >= x.count || !within(row, y.count)) continue;
        const float result = kDownFull ? columns[j] : results[j];
        output[(y.output + row) * static_cast<int>(p.common.output.strides[2]) + j] = narrow<T>(result);
        total += result;
      }
    }
    move_up<kEndingRows>(open);
  };

  // The backward of a layer that crops has wide margins of zeros. Steps there only store.
  const int middle_rows = greater(passes().down_y.span(y.count), kDown * y.count);
  const int end = kReadsState ? lesser(middle_rows, p.last_row + 1 - y.middle) : middle_rows;
  int top = 0;
  FT_NO_UNROLL
  for (; kReadsState && top + kRows <= lesser(p.first_row - y.middle, middle_rows); top += kRows)
    end_rows(top);
  FT_UNROLL
  for (int i = 0; i < kInputRows - kNewRows; ++i) load(i, y.input + top / kUp + i);
  FT_NO_UNROLL
  for (; top < end; top += kRows) {
    // A 2-D filter is read anew in each step, since it would fill the registers.
    const float* up_weights = weights + (kUpFull ? 4 * opaque(top >> 30) : 0);
    const float* down_weights = weights + kDownWeightsStart + (kDownFull ? 4 * opaque(top >> 30) : 0);
    const auto state_word = [&](int i) {
      const int row = (y.middle + top) / 4 + i;
      return has_state && within(row, static_cast<int>(p.common.state.sizes[2]))
                 ? reinterpret_cast<unsigned*>(
                       state + (state_start + row * static_cast<int>(p.common.state.strides[2])))
                 : nullptr;
    };
    unsigned bits[kRows / 4] = {};
    FT_UNROLL
    for (int i = 0; i < kRows / 4 && kReadsState; ++i) {
      if (const unsigned* word = state_word(i)) bits[i] = *word;
    }
    FT_UNROLL
    for (int i = kInputRows - kNewRows; i < kInputRows; ++i) load(i, y.input + top / kUp + i);
    // The next step's loads would otherwise wait for memory, with few other warps to run meanwhile.
    // Neighbouring lanes read the same lines, so each asks for one row.
    if (kReadAhead) {
      const int row = y.input + top / kUp + kInputRows + lane % kNewRows;
      if (has_input && within(row, static_cast<int>(p.common.y.input)))
        prefetch(input + row * static_cast<int>(p.common.input.strides[2]));
      if (const unsigned* word = state_word(kRows / 4 + lane % (kRows / 4)); kReadsState && word != nullptr)
        prefetch(word);
    }

    float patch[kRows][4] = {};
    add_terms(kUpFull ? passes().up_x : FirPass{}, passes().up_y, up_weights, rows, 0, patch);
    float middle[kRows][kDownFull ? kMiddleColumns : 4];
    FT_UNROLL
    for (int row = 0; row < kRows; ++row) {
      FT_UNROLL
      for (int i = 0; i < 4; ++i)
        middle[row][i] = through_gate(p.common.gates, patch[row][i], bits[row / 4], 8 * i + 2 * (row % 4));
      take_halo(middle[row]);
    }
    FT_UNROLL
    for (int i = 0; i < kRows / 4 && kWritesState; ++i) {
      if (unsigned* word = state_word(i); word != nullptr && own && top + 4 * i < y.recorded) *word = bits[i];
    }
    add_terms(kDownFull ? passes().down_x : FirPass{}, passes().down_y, down_weights, middle, kFirstOpenRow,
              open);

    end_rows(top);
    move_up<kNewRows>(rows);
  }
  FT_NO_UNROLL
  for (; kReadsState && top < middle_rows; top += kRows) end_rows(top);
  if (kSumsOutput && own)
    partials[((static_cast<i64>(sample) * p.channels.value + channel) * p.segments + segment) *
                 p.lanes.value +
             lane] = total;
}

}  // namespace ft

#endif
