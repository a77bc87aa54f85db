// A thread's march down one strip of outputs, in which it loads each input row once.
//
// A block takes one strip, so all its threads branch alike. kAhead rows are in flight, and a window of
// kWindow rows stays in registers. With kScatter it holds the outputs still open, and every input is added to
// all of them. Else it holds the latest inputs, and every output is a sum of those. The weights down, kStride
// to a row, are per input in the first case and per output in the second.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// The input rows that one run of output rows needs. The plan's constants start with these.
struct alignas(16) Strip {
  int first_row;
  int rows;
  int first_output;  // the first still open at the first row; it may belong to the strip before
  int unused;
};

struct Schedule {
  Divisor strips;
  int strip_outputs;
  // Offsets in bytes. Into the constants: per input row, how many outputs have left once it is in the window;
  // and the weights down. Into shared memory: a strip's part of the first, which follows its part of the
  // second.
  int finished;
  int down;
  int shared_finished;
  int shared_bytes;  // of both parts
};

}  // namespace ft

#ifdef FT_KERNEL_NAME  // the host reads no further

#include "kernels/common/gpu.cuh"
#include "kernels/common/non_finite.cuh"

namespace ft {

// With so short a window, testing each weight for zero costs no measurable time, so the first pass does it.
constexpr bool kCheapToSkip = kScatter && kWindow <= 2;

// Copies the strip's part of the tables to shared memory. The whole block calls this.
template <class Sum>
FT_INLINE void stage_schedule(const Schedule& s, const char* tables, const Strip& strip, int top,
                              int bottom) {
  using Weights = Pack<Sum, lesser<int>(kStride, 16 / sizeof(Sum))>;
  constexpr int kParts = kStride * sizeof(Sum) / sizeof(Weights);
  const auto* down =
      reinterpret_cast<const Weights*>(tables + s.down) + (kScatter ? strip.first_row : top) * kParts;
  const int* finished = reinterpret_cast<const int*>(tables + s.finished) + strip.first_row;
  const int parts = (kScatter ? strip.rows : bottom - top) * kParts;
  FT_NO_UNROLL
  for (int i = thread_index(); i < greater(parts, strip.rows); i += block_threads()) {
    const int end = finished[lesser(i, strip.rows - 1)];
    if (i < parts) reinterpret_cast<Weights*>(shared_memory())[i] = down[i];
    if (i < strip.rows) reinterpret_cast<int*>(shared_memory() + s.shared_finished)[i] = lesser(end, bottom);
  }
  __syncthreads();
}

// Moves each row of the window one place up, and zeros in.
template <class Sum, int kWidth>
FT_INLINE void roll(Sum (&window)[kWindow][kWidth]) {
  FT_UNROLL
  for (int i = 0; i < kWindow * kWidth; ++i) {
    window[i / kWidth][i % kWidth] = i / kWidth + 1 < kWindow ? window[i / kWidth + 1][i % kWidth] : 0;
  }
}

// `fetch(slot, wanted)` starts to load the strip's next row, if wanted, into one of kSlots slots, and
// `take(slot, values)` makes kWidth values of that. `emit(values)` takes each output row in turn. The whole
// block calls this without kSkipZeros first. It returns whether the rows were finite; a thread whose rows
// were not calls it again, with kSkipZeros.
//
// A wait for one load into registers is a wait for all that are in flight. With kInBatches, all the slots are
// therefore taken before any is filled again.
template <class Sum, int kWidth, int kSlots, bool kInBatches, bool kSkipZeros, class Fetch, class Take,
          class Emit>
FT_INLINE bool march(const Schedule& s, const char* tables, const Strip& strip, int top, int bottom,
                     Fetch fetch, Take take, Emit emit) {
  FT_UNROLL
  for (int r = 0; r < kSlots; ++r) fetch(r, r < strip.rows);
  if (!kSkipZeros) stage_schedule<Sum>(s, tables, strip, top, bottom);
  const auto* down = reinterpret_cast<const Sum*>(shared_memory());
  const auto* finished = reinterpret_cast<const int*>(shared_memory() + s.shared_finished);

  Sum window[kWindow][kWidth] = {};
  int next = kScatter ? strip.first_output : top;
  // It sees whichever rows are fewer: the outputs with kScatter, else the inputs.
  FiniteCheck<Sum> check;
  const auto emit_first = [&] {
    check.template see<kWidth>(window[0]);
    emit(window[0]);
  };
  const auto add_to_window = [&](const Sum* row, const Sum* w) {
    FT_UNROLL
    for (int i = 0; i < kWindow * kWidth; ++i)
      add_term<kSkipZeros || kCheapToSkip>(window[i / kWidth][i % kWidth], w[i / kWidth], row[i % kWidth]);
  };
  // At most one output leaves before each input. Adding that input then rolls the window at no cost.
  const auto scatter = [&](const Sum* row, const Sum* w, int end) {
    if (next < end) {
      if (next++ >= top) emit_first();
      roll(window);
      add_to_window(row, w);
      keep_apart();
    } else {
      add_to_window(row, w);
    }
  };
  const auto gather = [&](const Sum* row, int end) {
    check.template see<kWidth>(row);
    roll(window);
    FT_UNROLL
    for (int i = 0; i < kWidth; ++i) window[kWindow - 1][i] = row[i];
    FT_NO_UNROLL
    for (; next < end; ++next, down += kStride) {
      Sum w[kStride];
      load_run<kStride>(down, w);
      Sum sums[kWidth] = {};
      FT_UNROLL
      for (int i = 0; i < kWindow * kWidth; ++i)
        add_term<kSkipZeros>(sums[i % kWidth], w[i / kWidth], window[i / kWidth][i % kWidth]);
      emit(sums);
    }
  };

  FT_NO_UNROLL
  for (int left = strip.rows; left > 0;
       left -= kSlots, finished += kSlots, down += kScatter ? kSlots * kStride : 0) {
    Sum rows[kSlots][kWidth];
    FT_UNROLL
    for (int r = 0; r < kSlots && kInBatches; ++r) take(r, rows[r]);
    FT_UNROLL
    for (int r = 0; r < kSlots && kInBatches; ++r) fetch(r, r + kSlots < left);
    FT_UNROLL
    for (int r = 0; r < kSlots; ++r) {
      if (r >= left) break;
      const int end = finished[r];
      Sum w[kStride];
      if (kScatter) load_run<kStride>(down + r * kStride, w);
      if (!kInBatches) {
        take(r, rows[r]);
        fetch(r, r + kSlots < left);
      }
      if constexpr (kScatter) {
        scatter(rows[r], w, end);
      } else {
        gather(rows[r], end);
      }
    }
  }
  FT_NO_UNROLL
  for (; kScatter && next < bottom; ++next) {
    if (next >= top) emit_first();
    roll(window);
  }
  return check.passed();
}

}  // namespace ft

#endif
