// Numbers the patches of a tensor with any strides so that neighbouring threads are neighbours in memory:
// channels first where those are adjacent, else along the rows.
#pragma once

#include "kernels/common/divisor.cuh"

namespace ft {

template <class Index>
struct PatchPlace {
  Index image;
  Index channel;
  int y;  // in patches
  int x;
};

struct PatchGrid {
  struct Extent {
    i64 size;
    Divisor fast;
    int unused;

    FT_INLINE int peel(int& index) const { return fast.peel(index); }
    FT_INLINE i64 peel(i64& index) const {
      const i64 remainder = index % size;
      index /= size;
      return remainder;
    }
  };

  Extent channels;  // in groups of as many as a thread takes
  Extent x;
  Extent y;
  i64 patches;

  template <bool kChannelsFirst, class Index>
  FT_INLINE PatchPlace<Index> place(Index index) const {
    PatchPlace<Index> at{};
    if (kChannelsFirst) at.channel = channels.peel(index);
    at.x = static_cast<int>(x.peel(index));
    at.y = static_cast<int>(y.peel(index));
    if (!kChannelsFirst) at.channel = channels.peel(index);
    at.image = index;
    return at;
  }
};

}  // namespace ft
