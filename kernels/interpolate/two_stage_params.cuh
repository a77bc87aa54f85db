#pragma once

#include "kernels/common/divisor.cuh"
#include "kernels/common/views.cuh"
#include "kernels/interpolate/bands.cuh"

namespace ft {

// A strip is one group of output rows of one plane.
struct ResizeTwoStageParams {
  PlanarView input;
  PlanarView output;
  Bands x;
  Bands y;
  Divisor tiles_x;
  Divisor groups_y;  // strips per plane
  Divisor groups_x;  // per tile
  Divisor vectors;   // of input columns, per tile
  Divisor strips;    // per tile
  Divisor lanes;     // threads that share a sum in the second stage; a power of two up to 32
  int splits;        // threads that share one in the first
  int pitch;         // cells per strip
};

// A cell holds one column of a strip, or 16 bytes of it. One is left out after each 128 bytes, so that
// threads a power of two apart do not meet in a bank.
constexpr int padded_cell(int column, int cell_bytes) {
  return column + static_cast<int>(static_cast<unsigned>(column) / (128 / cell_bytes));
}

}  // namespace ft
