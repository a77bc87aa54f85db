// The host's side of gather.cuh and large.cuh.
#pragma once

#include <functional>

#include "device/recipe.hpp"
#include "kernels/upfirdn2d/gather.cuh"
#include "operators/upfirdn2d.hpp"

namespace ft {

struct GatherPass {
  Tensor input;
  Tensor output;
  GatherParams params;

  // Whether an offset or a position may pass 31 bits.
  [[nodiscard]] bool needs_wide_index() const;
};

// The problem as one pass, whatever its filter.
GatherPass whole_pass(const Problem& problem);

// One launch; or, for a separable filter, two, with the sums between them in the workspace.
// `launch` gives the call and the parameters of a pass.
Recipe gather_recipe(const Problem& problem, const std::function<Launch(const GatherPass&)>& launch);

// The launch of large.cuh, which stock uses too.
LargeParams large_params(const GatherPass& pass, int loop_x, int loop_major);

Launch large_launch(const GatherPass& pass, const LargeParams& params, Dim3 block);

}  // namespace ft
