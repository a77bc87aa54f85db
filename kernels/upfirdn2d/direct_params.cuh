#pragma once

#include "kernels/common/divisor.cuh"
#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct DirectParams {
  ReadAhead ahead;
  PlanarView input;
  PlanarView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor patches_x;
  Divisor patches_y;
};

}  // namespace ft
