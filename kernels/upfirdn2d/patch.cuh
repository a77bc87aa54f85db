// The arithmetic of every small upfirdn2d kernel: one thread makes a patch of outputs in registers.
//
// Factors, taps and the patch's size are known at compile time, and a patch starts at a whole period of
// the inserted zeros. So all loops unroll, and each output visits only the taps that land on a real
// sample. Input rows arrive one at a time, and an output row leaves as soon as its last input has come.
//
// Constants: kType, kFilterType, kForm, kFlip, and per axis kUp, kDown, kTaps, kPhase and kPatch.
#pragma once

#include "kernels/common/gpu.cuh"

namespace ft {

// Inputs and outputs count from the patch's first. kPhase is the tap under which input 0 lies for output 0.
template <int kUp, int kDown, int kTaps, int kPhase, int kCount>
struct PatchAxis {
  static constexpr int kLength = kTaps;
  static constexpr int kOutputs = kCount;
  static constexpr int kInputs = greater(divide_down((kCount - 1) * kDown + kTaps - 1 - kPhase, kUp), 0) + 1;
  static constexpr int kStep = kCount * kDown / kUp;  // inputs from one patch to the next
  static constexpr int kInputsPerOutput = divide_up(kTaps, kUp);
  static constexpr int kOutputsPerInput = divide_up(kTaps, kDown);

  // Outside 0 ... kTaps - 1 where that input does not reach that output.
  static constexpr int tap(int input, int output) { return input * kUp + kPhase - output * kDown; }
  static constexpr int first_input(int output) { return divide_up(output * kDown - kPhase, kUp); }
  static constexpr int first_output(int input) {
    return greater(divide_up(input * kUp + kPhase - kTaps + 1, kDown), 0);
  }
};

using T = Element<kType>;
using Sum = Accumulator<T>;
using Tap = Element<kFilterType>;
using AxisX = PatchAxis<kUpX, kDownX, kTapsX, kPhaseX, kPatchX>;
using AxisY = PatchAxis<kUpY, kDownY, kTapsY, kPhaseY, kPatchY>;
template <int kCount>
using Untouched = PatchAxis<1, 1, 1, 0, kCount>;

constexpr bool kSeparable = kForm == 1;
constexpr int kWeights = kSeparable ? kTapsX : kTapsX * kTapsY;

// Weight `index` in correlation order. A 2-D filter takes the gain in; a separable one is used twice,
// so its gain is applied apart.
FT_INLINE Sum weight_at(const void* filter, int index, Sum gain) {
  if constexpr (kForm == 0) {
    return gain;
  } else {
    const Sum weight = static_cast<const Tap*>(filter)[kFlip ? index : kWeights - 1 - index];
    return kSeparable ? weight : weight * gain;
  }
}

FT_INLINE void load_weights(const Tap* filter, Sum gain, Sum (&weights)[kWeights]) {
  FT_UNROLL
  for (int i = 0; i < kWeights; ++i) weights[i] = weight_at(filter, i, gain);
}

// sums += row filtered along X. Each input and output is kLanes adjacent values.
template <class X, int kLanes>
FT_INLINE void add_filtered_row(const Sum* weights, const Sum* row, Sum* sums) {
  FT_UNROLL
  for (int t = 0; t < X::kInputsPerOutput; ++t) {
    FT_UNROLL
    for (int x = 0; x < X::kOutputs; ++x) {
      const int input = X::first_input(x) + t;
      if (X::tap(input, x) >= X::kLength) continue;
      FT_UNROLL
      for (int lane = 0; lane < kLanes; ++lane) {
        sums[x * kLanes + lane] += weights[X::tap(input, x)] * row[input * kLanes + lane];
      }
    }
  }
}

// Adds a patch to `sums`. `load(i, row)` gives input row i, and `finish(j)` is told once of each output
// row. With kFactored, `weights` is one row that serves both axes; else it is Y::kLength rows.
template <class X, class Y, int kLanes, bool kFactored, class Load, class Finish>
FT_INLINE void add_patch(const Sum* weights, Sum gain, Sum (&sums)[Y::kOutputs][X::kOutputs * kLanes],
                         Load load, Finish finish) {
  constexpr int kWidth = X::kOutputs * kLanes;
  // The gain goes where there are fewest rows.
  constexpr bool kGainEarly = kFactored && Y::kInputs < Y::kOutputs;
  const auto complete = [&](int j) {
    FT_UNROLL
    for (int x = 0; x < kWidth; ++x) {
      if (kFactored && !kGainEarly) sums[j][x] *= gain;
    }
    finish(j);
  };
  FT_UNROLL
  for (int i = 0; i < Y::kInputs; ++i) {
    Sum row[X::kInputs * kLanes];
    load(i, row);
    Sum filtered[kWidth] = {};
    if constexpr (kFactored) {
      add_filtered_row<X, kLanes>(weights, row, filtered);
      FT_UNROLL
      for (int x = 0; x < kWidth; ++x) {
        if (kGainEarly) filtered[x] *= gain;
      }
    }
    FT_UNROLL
    for (int t = 0; t < lesser(Y::kOutputsPerInput, Y::kOutputs); ++t) {
      const int j = Y::first_output(i) + t;
      if (j >= Y::kOutputs || Y::tap(i, j) < 0) continue;
      if constexpr (kFactored) {
        FT_UNROLL
        for (int x = 0; x < kWidth; ++x) sums[j][x] += weights[Y::tap(i, j)] * filtered[x];
      } else {
        add_filtered_row<X, kLanes>(weights + Y::tap(i, j) * X::kLength, row, sums[j]);
      }
      if (Y::tap(i + 1, j) >= Y::kLength) complete(j);
    }
  }
  // With fewer taps than `up`, some rows meet only inserted zeros.
  FT_UNROLL
  for (int j = 0; j < Y::kOutputs; ++j) {
    if (Y::tap(Y::first_input(j), j) >= Y::kLength) finish(j);
  }
}

// A whole patch from global memory. `fetch(i, raw)` loads row i as it lies there, some rows before its
// use so that several are in flight; `element(raw, k)` is its k-th value; `store(j, values)` takes a row.
template <class Raw, int kLanes, class Fetch, class Pick, class Store>
FT_INLINE void stream_patch(const Tap* filter, Sum gain, Fetch fetch, Pick element, Store store) {
  constexpr int kBytesInFlight = 160;
  constexpr int kAhead = lesser(greater(kBytesInFlight / static_cast<int>(sizeof(Raw)), 1), AxisY::kInputs);
  Raw raw[AxisY::kInputs];
  FT_UNROLL
  for (int i = 0; i < kAhead; ++i) fetch(i, raw[i]);
  Sum weights[kWeights];
  load_weights(filter, gain, weights);
  Sum sums[kPatchY][kPatchX * kLanes] = {};
  add_patch<AxisX, AxisY, kLanes, kSeparable>(
      weights, gain, sums,
      [&](int i, Sum* row) {
        FT_UNROLL
        for (int k = 0; k < AxisX::kInputs * kLanes; ++k) row[k] = element(raw[i], k);
        if (i + kAhead < AxisY::kInputs) fetch(i + kAhead, raw[i + kAhead]);
      },
      [&](int j) { store(j, sums[j]); });
}

}  // namespace ft
