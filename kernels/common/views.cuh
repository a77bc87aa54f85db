// How kernels see a tensor. Strides are in elements.
#pragma once

#include "kernels/common/portable.cuh"

namespace ft {

// Contiguous rows. Planes are counted within a batch; where all are evenly spaced, there is one batch.
struct PlanarView {
  i64 batch_stride;
  i64 plane_stride;
  int row_stride;
  int height;
  int width;
  int planes;

  FT_INLINE i64 offset(unsigned batch, int plane) const {
    return batch * batch_stride + plane * plane_stride;
  }
};

// Contiguous channels.
struct ChannelsView {
  i64 batch_stride;
  int row_stride;
  int pixel_stride;
  int height;
  int width;

  FT_INLINE i64 offset(int image, int y, int x) const {
    return image * batch_stride + static_cast<i64>(y) * row_stride + static_cast<i64>(x) * pixel_stride;
  }
};

// Any tensor at all.
struct StridedView {
  i64 sizes[4];
  i64 strides[4];

  template <class Index>
  FT_INLINE Index offset(Index image, Index channel, Index y, Index x) const {
    return image * static_cast<Index>(strides[0]) + channel * static_cast<Index>(strides[1]) +
           y * static_cast<Index>(strides[2]) + x * static_cast<Index>(strides[3]);
  }

  FT_INLINE i64 plane_offset(i64 plane) const {
    return plane / sizes[1] * strides[0] + plane % sizes[1] * strides[1];
  }
};

template <class Index>
struct PatchPlace {
  Index image;
  Index channel;
  int y;  // in patches
  int x;
};

// Numbers the patches of a tensor with any strides so that neighbouring threads are neighbours in memory:
// channels first where those are adjacent, else along the rows.
struct PatchGrid {
  struct Extent {
    i64 size;
    Divisor fast;
    int unused;

    FT_INLINE int divmod(int& index) const { return fast.divmod(index); }
    FT_INLINE i64 divmod(i64& index) const {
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
    if (kChannelsFirst) at.channel = channels.divmod(index);
    at.x = static_cast<int>(x.divmod(index));
    at.y = static_cast<int>(y.divmod(index));
    if (!kChannelsFirst) at.channel = channels.divmod(index);
    at.image = index;
    return at;
  }
};

}  // namespace ft
