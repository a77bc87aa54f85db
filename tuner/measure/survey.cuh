// The checker's passes over device memory. One text serves the GPU and the CPU.
//
// Each visits items first, first + step, ... below end, and returns what it found there.
#pragma once

#include "kernels/common/element.cuh"
#include "kernels/common/non_finite.cuh"

namespace ft {

// All ones, and 0x7FFF repeated, are NaN in every type. They differ so that an output that was never
// written can be told from one that took in a NaN.
constexpr unsigned short kOutputPoison = 0xFFFF;
constexpr unsigned short kInputPoison = 0x7FFF;

enum SurveyJob { kFill, kCompare, kScan };

struct Findings {
  u64 digest = 0;  // of every value and its place
  i64 failed = 0;
  i64 unwritten = 0;
  i64 not_finite = 0;
  i64 gross = 0;  // past the loose limit too
  double worst = 0;
  i64 first = -1;  // the lowest index that failed, with what was and should be there
  double value = 0;
  double expected = 0;

  FT_INLINE void merge(const Findings& other) {
    digest += other.digest;
    failed += other.failed;
    unwritten += other.unwritten;
    not_finite += other.not_finite;
    gross += other.gross;
    worst = greater(worst, other.worst);
    if (other.first < 0 || (first >= 0 && first < other.first)) return;
    first = other.first;
    value = other.value;
    expected = other.expected;
  }
};

struct Limit {
  double of_value;
  double of_magnitude;
  double absolute;
};

// One axis of a tensor, and what a step along it adds to each of four ways to number an element.
struct SurveyAxis {
  i64 size;
  i64 memory;
  i64 index;  // in N, C, H, W order
  i64 plane;
  i64 cell;  // within its plane
};

struct SurveyParams {
  void* data;
  i64 count;
  SurveyAxis axes[4];  // the fastest in memory last
  // Plane p is plane p % period of these, times repeat_scale(p / period).
  const double* values;
  const double* magnitudes;
  i64 period;
  i64 plane_size;
  Limit strict;
  Limit loose;
  i64 share;  // items per CPU task
};

FT_INLINE u64 scramble(u64 x) {
  x = (x ^ (x >> 30)) * 0xBF58476D1CE4E5B9ULL;
  x = (x ^ (x >> 27)) * 0x94D049BB133111EBULL;
  return x ^ (x >> 31);
}

// 1 for the first; then +-1, 1/2, 1/4 or 1/8 in no pattern. Scaling by these is exact.
FT_INLINE double repeat_scale(i64 repeat) {
  const u64 bits = scramble(repeat);
  return reinterpreted<double>((bits << 63) | (1023 - (bits >> 62)) << 52);
}

// Walks a tensor in memory order, with no division after the first step.
template <class Visit>
FT_INLINE void walk(const SurveyParams& p, i64 first, i64 end, i64 step, Visit visit) {
  i64 at[4];
  i64 stride[4];
  i64 rest = first;
  i64 step_rest = step;
  FT_UNROLL
  for (int a = 3; a >= 0; --a) {
    at[a] = rest % p.axes[a].size;
    rest /= p.axes[a].size;
    stride[a] = step_rest % p.axes[a].size;
    step_rest /= p.axes[a].size;
  }
  i64 known_plane = -1;
  i64 base = 0;
  double scale = 1;
  for (i64 item = first; item < end; item += step) {
    SurveyAxis sum{};
    i64 carry = 0;
    FT_UNROLL
    for (int a = 3; a >= 0; --a) {
      sum.memory += at[a] * p.axes[a].memory;
      sum.index += at[a] * p.axes[a].index;
      sum.plane += at[a] * p.axes[a].plane;
      sum.cell += at[a] * p.axes[a].cell;
      at[a] += stride[a] + carry;
      carry = at[a] >= p.axes[a].size ? 1 : 0;
      at[a] -= carry != 0 ? p.axes[a].size : 0;
    }
    if (sum.plane != known_plane) {
      known_plane = sum.plane;
      base = sum.plane % p.period * p.plane_size;
      scale = repeat_scale(sum.plane / p.period);
    }
    visit(sum.memory, sum.index, base + sum.cell, scale);
  }
}

template <class T>
using BitsOf = typename Choose<sizeof(T) == 2, unsigned short,
                               typename Choose<sizeof(T) == 4, unsigned, u64>::Type>::Type;

// Leaves poison in place of each value, so that a scan afterwards finds only stray writes.
template <class T>
FT_INLINE Findings compare(const SurveyParams& p, i64 first, i64 end, i64 step) {
  constexpr auto kPoison = static_cast<BitsOf<T>>(~u64{0});
  Findings found;
  walk(p, first, end, step, [&](i64 memory, i64 index, i64 cell, double scale) {
    BitsOf<T>& place = static_cast<BitsOf<T>*>(p.data)[memory];
    const BitsOf<T> bits = place;
    place = kPoison;
    found.digest += scramble(bits + index * 0x9E3779B97F4A7C15ULL);

    const auto absolute = [](double x) { return x < 0 ? -x : x; };
    const double value = widen(reinterpreted<T>(bits));
    const double expected = p.values[cell] * scale;
    const double magnitude = p.magnitudes[cell] * absolute(scale);
    const auto allowed = [&](const Limit& l) {
      return l.of_value * absolute(expected) + l.of_magnitude * magnitude + l.absolute;
    };
    const double error = absolute(value - expected);
    const double limit = allowed(p.strict);
    const bool finite = is_finite(value);
    bool near = false;
    if (is_finite(expected)) {
      if (finite && error > found.worst * limit) found.worst = error / limit;
      if (error <= limit) return;  // false for NaN
      near = error <= allowed(p.loose);
    } else if (value == expected || (is_nan(value) && is_nan(expected))) {
      return;
    }
    found.merge({0, 1, bits == kPoison, !finite, !near, 0, index, value, expected});
  });
  return found;
}

// Over `count` 16-bit words from an aligned address; an item is four of them. Fails those that are not
// kOutputPoison.
FT_INLINE Findings scan(const SurveyParams& p, i64 first, i64 end, i64 step) {
  Findings found;
  for (i64 item = first; item < end; item += step) {
    u64 bits = ~u64{0};
    if (item * 4 + 4 <= p.count) {
      bits = static_cast<const u64*>(p.data)[item];
    } else {
      for (i64 i = p.count - 1; i >= item * 4; --i)
        bits = bits << 16 | static_cast<const unsigned short*>(p.data)[i];
    }
    if (bits == ~u64{0}) continue;
    found.digest += scramble(bits + item * 0x9E3779B97F4A7C15ULL);
    if (found.failed++ > 0) continue;
    for (found.first = item * 4; (bits & 0xFFFF) == kOutputPoison; bits >>= 16) ++found.first;
  }
  return found;
}

FT_INLINE i64 survey_items(int job, const SurveyParams& p) {
  return job == kScan ? (p.count + 3) / 4 : p.count;
}

template <int kJob, class T>
FT_INLINE Findings survey(const SurveyParams& p, i64 first, i64 end, i64 step) {
  if constexpr (kJob == kScan) return scan(p, first, end, step);
  if constexpr (kJob == kCompare) return compare<T>(p, first, end, step);
  walk(p, first, end, step, [&](i64 memory, i64 /*index*/, i64 cell, double scale) {
    static_cast<T*>(p.data)[memory] = narrow<T>(static_cast<Accumulator<T>>(p.values[cell] * scale));
  });
  return {};
}

}  // namespace ft
