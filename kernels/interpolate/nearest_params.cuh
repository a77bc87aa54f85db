#pragma once

#include "kernels/common/patch_grid.cuh"
#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct NearestAxis {
  float scale;
  float shift;  // 0, or a half for nearest-exact
  int last;

  [[nodiscard]] FT_INLINE int input(int output) const {
    return lesser(static_cast<int>((static_cast<float>(output) + shift) * scale), last);
  }
};

struct NearestParams {
  ReadAhead ahead;
  StridedView input;
  StridedView output;
  PatchGrid grid;
  NearestAxis x;
  NearestAxis y;
};

}  // namespace ft
