#pragma once

#include "kernels/common/patch_grid.cuh"
#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"
#include "kernels/interpolate/schedule_params.cuh"

namespace ft {

struct ResizeMarchParams {
  ReadAhead ahead;
  StridedView input;
  StridedView output;
  PatchGrid grid;  // of columns: a patch is as high as its plane
  Bands x;
  Schedule y;
  Divisor abreast;  // blocks that take one strip side by side
  int unused;
};

}  // namespace ft
