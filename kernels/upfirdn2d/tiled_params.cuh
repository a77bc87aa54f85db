#pragma once

#include "kernels/common/read_ahead.cuh"
#include "kernels/common/stage_params.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct TiledParams {
  ReadAhead ahead;
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor tiles_x;
  Divisor tiles_y;
  Divisor patches_x;  // per tile
  Divisor patches_y;
  Staging staging;
  int tile_planes;  // above 1 only where a tile holds whole planes
  // Shared memory holds the weights, the input, then the output. Offsets are in bytes.
  int input_offset;
  int output_offset;
  int output_pitch;
};

}  // namespace ft
