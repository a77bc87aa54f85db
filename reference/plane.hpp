// One image plane as an Eigen matrix.
#pragma once

#include <Eigen/Core>

namespace ft {

using Plane = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
using PlaneView = Eigen::Ref<const Plane>;

}  // namespace ft
