#pragma once

#include "kernels/upfirdn2d/gather.cuh"

namespace ft {

// The tensor is seen as [major, H, W, minor]: minor is C for channels-last outputs, and 1 otherwise.
struct LargeParams {
  GatherParams gather;
  i64 major;
  i64 minor;
  int loop_x;
  int loop_major;
};

}  // namespace ft
