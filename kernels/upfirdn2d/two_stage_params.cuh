#pragma once

#include "kernels/common/divisor.cuh"
#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct TwoStageParams {
  ReadAhead ahead;
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor tiles_x;
  Divisor tiles_y;
  Divisor patches_x;  // per tile
  int patches_y;
  int vectors;  // of kLoad columns, in a row between the stages
  int pitch;
};

}  // namespace ft
