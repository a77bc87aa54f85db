// The launch of large.cuh, which stock uses too.
#pragma once

#include "kernels/upfirdn2d/gather.hpp"
#include "kernels/upfirdn2d/large_params.cuh"

namespace ft {

LargeParams large_params(const GatherPass& pass, int loop_x, int loop_major);

Launch large_launch(const GatherPass& pass, const LargeParams& params, Dim3 block);

}  // namespace ft
