#pragma once

#include "kernels/common/patch_grid.cuh"
#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

struct ResizeGatherParams {
  ReadAhead ahead;
  StridedView input;
  StridedView output;
  PatchGrid grid;
  Bands x;
  Bands y;
  // Threads that share a patch: `lanes_x` adjacent ones take its chunks in turn, and those along the
  // block's y take its batches of rows.
  Divisor lanes_x;
  int block_patches;
};

}  // namespace ft
