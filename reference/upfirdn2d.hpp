// upfirdn2d on one plane, for the references that have it as a step.
#pragma once

#include "operators/upfirdn2d.hpp"
#include "reference/linear_planes.hpp"

namespace ft {

// A filter operand's values: one row where it is separable, and a single 1 where there are none.
Plane filter_plane(const Upfirdn2d& op, const std::vector<double>& values);

// Without the gain.
Plane upfirdn2d(const Upfirdn2d& op, const PlaneView& input, const Plane& filter);

}  // namespace ft
