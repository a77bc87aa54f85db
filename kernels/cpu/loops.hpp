// The inner loops of the CPU families: all the code that depends on the type or the instruction set.
//
// They come as a table of functions, so the families around them are compiled once. Steps and strides are
// in elements. A sum adds its terms in the order given, so no unrolling or tiling changes its bits.
#pragma once

#include <cmath>
#include <cstddef>

#include "core/config.hpp"
#include "core/dtype.hpp"
#include "kernels/common/portable.cuh"
#include "kernels/cpu/prefetch.hpp"

namespace ft::cpu {

// What transposing a vector costs, in multiply-adds.
inline constexpr i64 kTransposeWork = 4;

// A few neighbouring outputs, and the inputs that they read.
struct Band {
  i64 first;
  int count;
  int weights;  // where its block starts: input by input, a weight for each of the outputs
};

// Among a band's weights, +0 is no term of the sum. A filter's tap is a term even where it is zero, and is
// then -0.
template <class Sum>
bool is_padding(Sum weight) {
  return weight == 0 && !std::signbit(weight);
}

struct Bands {
  const Band* bands;
  const void* weights;  // in the type of the sums
  int group;            // outputs to a band: 1, 2 or 4
  i64 outputs;
  i64 first;  // the inputs that the bands read
  i64 end;

  [[nodiscard]] i64 inputs() const { return end - first; }
};

// Lines of elements, evenly spaced.
template <class Void>
struct LinesOf {
  Void* start;
  i64 step;        // from line to line
  i64 stride = 1;  // along a line; any other than 1 is slow
};
using Source = LinesOf<const void>;
using Target = LinesOf<void>;

// A line that is split by the remainder of each value's column.
struct Phases {
  i64 count;
  i64 step;       // from phase to phase
  i64 first = 0;  // the first value's column

  [[nodiscard]] i64 place(i64 value) const {
    return (first + value) % count * step + (first + value) / count;
  }
};

// Other lines are split a value at a time.
constexpr bool splits_by_vectors(i64 phases, i64 length, i64 stride, i64 lanes) {
  return phases >= 2 && phases <= 4 && length >= phases * lanes && stride == 1;
}

// Several sets of source lines, each with its own weights, whose results add up.
struct Layers {
  i64 count = 1;
  i64 source_step = 0;
  i64 weights_step = 0;
};

// Makes each target line the weighted sum of its band's source lines. The source starts at `bands.first`.
using Combine = void (*)(const Bands& bands, const Source& source, const Target& target, i64 length,
                         const Layers& layers, Prefetcher& ahead);

struct Taps {
  const void* weights;  // in the type of the sums
  const int* offsets;
  int count;
};

inline constexpr i64 kFilterSlack = 32;

// One load that serves two sums.
struct PairedTaps {
  const int* offsets;
  const void* weights;  // two to an offset
  // The offsets up to the first end serve the first sum alone, the next ones both, and the rest the second.
  int ends[3];
};

// 16 bytes of output, picked from 16 adjacent bytes of input.
struct Pick {
  unsigned char bytes[16];
  i64 from;
  i64 to;
};

// "Elements" have the tensor's type; "sums" are scratch, in the type of the sums.
struct Loops {
  i64 lanes;  // sums to a vector
  i64 element_bytes;
  i64 sum_bytes;
  const Loops* on_sums;  // those whose elements are sums too

  Combine combine_to_sums;
  Combine combine_from_sums;
  Combine combine_elements;

  // Between `count` rows and sums[column][row]. `count` is a multiple of `lanes`; a row may be named twice.
  void (*rows_to_columns)(const void* const* rows, i64 count, i64 stride, i64 columns, void* sums,
                          Prefetcher& ahead);
  void (*columns_to_rows)(const void* sums, i64 columns, void* const* rows, i64 count, i64 stride,
                          Prefetcher& ahead);

  void (*widen_lines)(const Source& elements, const Target& sums, i64 lines, i64 length);
  void (*split_lines)(const Source& elements, const Target& sums, i64 lines, i64 length,
                      const Phases& phases);
  void (*narrow_lines)(const Source& sums, const Target& elements, i64 lines, i64 length);

  // On sums: target[i] is the weighted sum of source[i + offset]. It runs on to the end of a pair of vectors,
  // which is less than kFilterSlack values. The work that `ahead` counts is the taps times the length.
  void (*filter)(const Taps& taps, const void* source, void* target, i64 length, Prefetcher& ahead);

  // The next two work on sums, and `length` is a multiple of `lanes`.
  // first[i] and second[i] become the weighted sums of source[i + offset].
  void (*correlate)(const PairedTaps& taps, const void* source, void* first, void* second, i64 length,
                    Prefetcher& ahead);
  // From split[p * length + i] to interleaved[i * phases + p].
  void (*interleave)(const void* split, void* interleaved, i64 phases, i64 length);

  void (*pick_bytes)(const Pick* picks, i64 count, const std::byte* source, std::byte* target);

  // The inverse of `interleave`.
  void split(const void* interleaved, void* target, i64 phases, i64 length) const {
    on_sums->split_lines({interleaved, 0}, {target, 0}, 1, phases * length, {phases, length});
  }
};

const Loops& loops_for(DType dtype, const DeviceIdentity& device);

}  // namespace ft::cpu
