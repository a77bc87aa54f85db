// interpolate as two sparse matrices: Y = A X B', and backward dX = A' dY B.
//
// Sample positions are rounded to `Real` step by step, as the rule in docs/operators.md says. All that
// follows from a position is float64.

#include <Eigen/SparseCore>

#include <algorithm>
#include <cmath>

#include "operators/interpolate.hpp"
#include "reference/linear_planes.hpp"

namespace ft {
namespace {

using Eigen::Index;
using Sparse = Eigen::SparseMatrix<double, Eigen::RowMajor, Index>;

struct Tap {
  Index input;
  double weight;
};

double triangle(double x) { return std::max(1 - std::abs(x), 0.0); }

double cubic(double x, double a) {
  x = std::abs(x);
  if (x < 1) return (x - 1) * ((a + 2) * x * x - x - 1);
  return x < 2 ? a * (x - 1) * (x - 2) * (x - 2) : 0;
}

// What output `o` reads from `n` inputs.
template <class Real>
std::vector<Tap> band(const Interpolate& op, Real scale, Index n, Index o) {
  const Real half = 0.5;
  const Real middle = static_cast<Real>(o) + half;
  const bool linear = op.mode == Mode::bilinear;
  if (op.is_nearest()) {
    const Real position = scale * (op.mode == Mode::nearest ? static_cast<Real>(o) : middle);
    return {{std::min(static_cast<Index>(position), n - 1), 1}};
  }
  std::vector<Tap> taps;
  if (!op.antialias) {
    const double p = op.align_corners ? scale * static_cast<Real>(o) : std::fma(scale, middle, -half);
    const auto left = static_cast<Index>(std::floor(p));
    for (Index i = left - (linear ? 0 : 1); i <= left + (linear ? 1 : 2); ++i) {
      const double distance = static_cast<double>(i) - p;
      taps.push_back({std::clamp<Index>(i, 0, n - 1), linear ? triangle(distance) : cubic(distance, -0.75)});
    }
    return taps;
  }
  // The centre, scale * middle, is never rounded on its own.
  const Real stretch = std::max<Real>(scale, 1);
  const Real radius = linear ? stretch : 2 * stretch;
  const Index begin = std::max<Index>(static_cast<Index>(std::fma(scale, middle, -radius) + half), 0);
  const Index end = std::min(static_cast<Index>(std::fma(scale, middle, radius) + half), n);
  double total = 0;
  for (Index i = begin; i < end; ++i) {
    const double distance = std::fma(-double{scale}, double{middle}, static_cast<double>(i) + 0.5) / stretch;
    total += taps.emplace_back(Tap{i, linear ? triangle(distance) : cubic(distance, -0.5)}).weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

template <class Real>
Real scale_of(const Interpolate& op, int which, Index n, Index m) {
  if (op.align_corners) return m == 1 ? 0 : static_cast<Real>(n - 1) / static_cast<Real>(m - 1);
  return op.scale_factor ? static_cast<Real>(1 / (*op.scale_factor)[which])
                         : static_cast<Real>(n) / static_cast<Real>(m);
}

// As they are applied, so transposed for a backward.
struct AxisMatrices {
  Sparse weights;
  Sparse envelope;  // each weight as large as the largest of its forward band
};

// `which` is 0 for the height and 1 for the width.
AxisMatrices matrices(const Problem& problem, int which) {
  const auto& op = problem.as<Interpolate>();
  const Shape& shape = problem.shape();
  const Shape resized = op.forward_output(shape);
  const Index n = shape[2 + which];
  const Index m = resized[2 + which];
  const bool copies = op.is_nearest() ? n == m : shape == resized && !op.antialias;
  const bool in_float64 = problem.dtype() == DType::float64 && !op.is_nearest();

  std::vector<Eigen::Triplet<double, Index>> weights;
  std::vector<Eigen::Triplet<double, Index>> envelope;
  for (Index o = 0; o < m; ++o) {
    const std::vector<Tap> taps = copies       ? std::vector<Tap>{{o, 1}}
                                  : in_float64 ? band(op, scale_of<double>(op, which, n, m), n, o)
                                               : band(op, scale_of<float>(op, which, n, m), n, o);
    double largest = 0;
    for (const Tap& tap : taps) largest = std::max(largest, std::abs(tap.weight));
    for (const Tap& tap : taps) {
      weights.emplace_back(o, tap.input, tap.weight);
      envelope.emplace_back(o, tap.input, largest);
    }
  }
  const auto matrix = [&](const auto& triplets) {
    Sparse forward{m, n};
    forward.setFromTriplets(triplets.begin(), triplets.end());  // adds up taps that clamp to one input
    forward.prune([](Index, Index, double weight) { return weight != 0; });  // or it would pass on a NaN
    return op.backward ? Sparse{forward.transpose()} : forward;
  };
  return {matrix(weights), matrix(envelope)};
}

Index longest_row(const Sparse& matrix) {
  Index longest = 0;
  for (Index row = 0; row < matrix.rows(); ++row) longest = std::max(longest, matrix.row(row).nonZeros());
  return longest;
}

Terms terms(const AxisMatrices& y, const AxisMatrices& x) {
  return {longest_row(y.envelope), longest_row(x.envelope)};
}

Terms terms(const Problem& problem) { return terms(matrices(problem, 0), matrices(problem, 1)); }

Draw draw(const Problem& problem, int /*input*/, bool holes) {
  return holes ? draw_with_holes(problem.input(), terms(problem)) : random_values();
}

// An infinity or a NaN reaches an output through each weight that is not zero.
std::vector<Intervals> run(const Problem& problem, SliceInputs inputs) {
  const AxisMatrices a = matrices(problem, 0);
  const AxisMatrices b = matrices(problem, 1);
  const auto input = Plane::Map(inputs[Interpolate::kInput].data(), a.weights.cols(), b.weights.cols());
  std::vector<Intervals> results = plane_results(problem);
  Plane::Map(results[0].value.data(), a.weights.rows(), b.weights.rows()) =
      a.weights * Plane{input * b.weights.transpose()};
  auto radius = Plane::Map(results[0].radius.data(), a.weights.rows(), b.weights.rows());
  radius = a.envelope * Plane{finite_sizes(input) * b.envelope.transpose()};
  radius *= relative_radius(problem, terms(a, b));
  return results;
}

}  // namespace

Reference interpolate_reference() {
  return {.operators = {"interpolate", "interpolate_backward"},
          .slice_axes =
              [](const Problem&) {
                return std::vector{kByPlane, kByPlane};
              },
          .linear = true,
          .draw = draw,
          .run = run,
          .scratch_values = values_between_passes,
          .low_precision = [](const Problem& problem) { return sums_in_16_bits(problem, terms(problem)); }};
}

}  // namespace ft
