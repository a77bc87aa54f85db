#pragma once

#include "kernels/common/divisor.cuh"

namespace ft {

// The input rows that one run of output rows needs. The plan's constants start with these.
struct alignas(16) Strip {
  int first_row;
  int rows;
  int first_output;  // the first still open at the first row; it may belong to the strip before
  int unused;
};

struct Schedule {
  Divisor strips;
  int strip_outputs;
  // Offsets in bytes. Into the constants: per input row, how many outputs have left once it is in the window;
  // and the weights down. Into shared memory: a strip's part of the first, which follows its part of the
  // second.
  int finished;
  int down;
  int shared_finished;
  int shared_bytes;  // of both parts
};

}  // namespace ft
