#pragma once

#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"
#include "kernels/interpolate/schedule_params.cuh"

namespace ft {

// A tile is some channels of one image, by some columns, by a strip. Where planes are evenly spaced, they
// count as the channels of one image.
struct MarchTwoStageParams {
  StridedView input;
  StridedView output;
  Bands x;
  Schedule y;
  Divisor tiles_x;
  Divisor tiles_c;
  Divisor inner;    // elements in a tile's row that are adjacent: its columns, or else its channels
  Divisor groups;   // of outputs across, per tile
  Divisor slices;   // of a tile's channels, in the second stage
  int channels;     // per tile
  int splits;       // threads that share the rows of one group and slice
  int pitch;        // of a row between the stages
  int ring_offset;  // in bytes of shared memory, after the schedule and those rows
  int unused;
};

}  // namespace ft
