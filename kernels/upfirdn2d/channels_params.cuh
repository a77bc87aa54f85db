#pragma once

#include "kernels/common/divisor.cuh"
#include "kernels/common/read_ahead.cuh"
#include "kernels/common/views.cuh"

namespace ft {

struct ChannelsParams {
  ReadAhead ahead;
  ChannelsView input;
  ChannelsView output;
  double gain;
  int first_x;  // the input under the first patch's start
  int first_y;
  Divisor groups;  // of kLanes channels
  Divisor patches_x;
  Divisor patches_y;
  int batch;
};

}  // namespace ft
