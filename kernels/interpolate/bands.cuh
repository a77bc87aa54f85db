// One axis of a resize, as kernels read it.
//
// Neighbouring outputs form a group that shares one dense block of weights, `span` inputs long, so that
// each input is loaded once for all of them. Where a block starts follows from the group's number, with
// no table: the first load of data does not wait for another load.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

struct Bands {
  i64 slope;  // in units of 2^-32 inputs
  i64 intercept;
  int start_mask;  // rounds a start down to a whole vector
  int last_start;
  int span;  // with any zeros that fill the last batch; so it may pass `inputs`
  int inputs;
  int groups;
  // The weights of a group for its input k start at this index into the plan's constants.
  int table;
  int tap_stride;
  int group_stride;

  [[nodiscard]] FT_INLINE int start(int group) const {
    return lesser(greater(static_cast<int>((group * slope + intercept) >> 32), 0), last_start) & start_mask;
  }

  template <class Sum>
  FT_INLINE const Sum* weights(const void* constants, int group) const {
    return static_cast<const Sum*>(constants) + table + group * group_stride;
  }
};

// How a chunk of a band lies in its row.
enum ChunkColumns {
  kAdjacent,
  kShifted,  // adjacent 16-bit elements, which may start in the middle of a word
  kSpaced,   // by a stride whose bytes fit in an int
  kClamped,  // it may pass the end of the row, under weights of zero
};

}  // namespace ft
