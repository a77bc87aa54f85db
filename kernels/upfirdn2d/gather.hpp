// The host's side of gather.cuh.
#pragma once

#include <functional>

#include "core/problem.hpp"
#include "device/recipe.hpp"
#include "kernels/upfirdn2d/gather.cuh"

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

}  // namespace ft
