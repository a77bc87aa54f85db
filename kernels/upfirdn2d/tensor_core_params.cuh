#pragma once

#include "kernels/common/stage_params.cuh"
#include "kernels/common/views.cuh"

namespace ft {

// The outputs that are the 8 columns of a product.
constexpr int kCellX = 4;
constexpr int kCellY = 2;

struct TensorCoreParams {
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
  int tiles;
};

}  // namespace ft
