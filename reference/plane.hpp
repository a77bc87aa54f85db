// One image plane as an Eigen matrix.
#pragma once

#include <Eigen/Core>

namespace ft {

using Plane = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using PlaneView = Eigen::Ref<const Plane>;

// The absolute values, with 0 for each that is not finite.
inline Plane finite_sizes(const PlaneView& plane) {
  return plane.array().isFinite().select(plane.cwiseAbs(), 0);
}

}  // namespace ft
