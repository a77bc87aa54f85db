// upfirdn2d for one output, with everything at run time: the plain statement of the operator, which
// the general kernels of both devices share.
#pragma once

#include "kernels/common/element.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct GatherAxis {
  i64 up;
  i64 down;
  i64 before;
  i64 taps;
};

// One 2-D filtering. A separable filter is two, of one row and of one column.
struct GatherParams {
  StridedView input;
  StridedView output;
  GatherAxis x;
  GatherAxis y;
  double gain;
  int flip;
  int filter_bytes;  // per tap; 0 where there is no filter

  // In correlation order, without the gain.
  template <class Sum, class Index>
  FT_INLINE Sum weight(const void* filter, Index tap) const {
    const Index at = flip != 0 ? tap : static_cast<Index>(x.taps * y.taps - 1) - tap;
    if (filter_bytes == 0) return 1;
    if (sizeof(Sum) == 8 && filter_bytes == 8)
      return static_cast<Sum>(static_cast<const double*>(filter)[at]);
    return static_cast<const float*>(filter)[at];
  }
};

// The real samples under one output's window. The first lies under `tap`, and the rest `up` taps apart.
template <class Index>
struct Window {
  FT_INLINE Window(const GatherAxis& axis, i64 length, Index output) {
    const auto up = static_cast<Index>(axis.up);
    const Index start = output * static_cast<Index>(axis.down) - static_cast<Index>(axis.before);
    first = greater<Index>(divide_up(start, up), 0);
    end = lesser(divide_up(start + static_cast<Index>(axis.taps), up), static_cast<Index>(length));
    tap = first * up - start;
  }

  Index first;
  Index end;
  Index tap;
};

template <class Index, class In>
FT_INLINE Accumulator<In> gather(const GatherParams& p, const In* plane, const void* filter,
                                 const Window<Index>& rows, const Window<Index>& columns) {
  using Sum = Accumulator<In>;
  Sum total = 0;
  for (Index y = rows.first, tap_y = rows.tap; y < rows.end; ++y, tap_y += static_cast<Index>(p.y.up)) {
    const In* row = plane + y * static_cast<Index>(p.input.strides[2]);
    Index tap = tap_y * static_cast<Index>(p.x.taps) + columns.tap;
    Sum sum = 0;
    for (Index x = columns.first; x < columns.end; ++x, tap += static_cast<Index>(p.x.up)) {
      sum += p.weight<Sum>(filter, tap) * widen(row[x * static_cast<Index>(p.input.strides[3])]);
    }
    total += sum;
  }
  return total * static_cast<Sum>(p.gain);
}

// The tensor is seen as [major, H, W, minor]: minor is C for channels-last outputs, and 1 otherwise.
struct LargeParams {
  GatherParams gather;
  i64 major;
  i64 minor;
  int loop_x;
  int loop_major;
};

}  // namespace ft
