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

}  // namespace ft
