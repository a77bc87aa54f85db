#pragma once

#include "kernels/common/divisor.cuh"

namespace ft {

// How a block copies a window of some planes into shared memory; see stage.cuh.
struct Staging {
  Divisor chunks;  // copies along one row
  Divisor groups;  // threads that share a column of chunks, each taking every groups-th row
  Divisor rows;    // per plane
  int pitch;       // elements from one row to the next; a multiple of 16 bytes
};

}  // namespace ft
