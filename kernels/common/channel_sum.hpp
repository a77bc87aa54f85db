// The launches that add up a bias's gradient, from partial sums at the start of the workspace.
#pragma once

#include "core/problem.hpp"
#include "device/recipe.hpp"
#include "kernels/common/channel_sum.cuh"

namespace ft {

// The partial sums have the type of the problem's sums, and the gradient is its second output.
Launch gpu_channel_sum(const Problem& problem, const ChannelSums& sums);
Launch cpu_channel_sum(const Problem& problem, const ChannelSums& sums);

}  // namespace ft
