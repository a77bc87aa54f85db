// The operators in float64, and how far from them a right kernel may be.
//
// Nothing here shares index arithmetic or weights with the kernels that it judges.
#pragma once

#include <cstdint>
#include <span>

#include "core/problem.hpp"

namespace ft {

// Dense row-major planes.
struct ReferencePlane {
  std::span<const double> input;
  std::span<double> expected;
  std::span<double> magnitude;  // per output, the sum of |weight| * |input| that the bound scales with
};

// An infinity or a NaN reaches an output through each tap of a filter, and each non-zero weight of a resize.
void run_reference(const Problem& problem, std::span<const double> filter, const ReferencePlane& plane);

// An output passes when |y - expected| <= of_value * |expected| + of_magnitude * magnitude + absolute.
struct ErrorBound {
  double of_value;
  double of_magnitude;
  double absolute;
};

ErrorBound error_bound(const Problem& problem);

// What a kernel that is right but keeps its sums in 16 bits stays within.
ErrorBound low_precision_bound(const Problem& problem);

struct Terms {
  std::int64_t along_y;  // the most that one output sums
  std::int64_t along_x;
};

Terms terms_of(const Problem& problem);

// Per operator, for the functions above.
Terms terms(const Upfirdn2d& op, const Problem& problem);
void run_reference(const Upfirdn2d& op, const Problem& problem, std::span<const double> filter,
                   const ReferencePlane& plane);

Terms terms(const Interpolate& op, const Problem& problem);
void run_reference(const Interpolate& op, const Problem& problem, std::span<const double> filter,
                   const ReferencePlane& plane);

}  // namespace ft
