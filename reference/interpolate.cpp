// interpolate as a sparse matrix for each axis: on an image Y = A X B', and backward dX = A' dY B.
//
// Sample positions are rounded to `Real` step by step, as the rule in docs/reference/operators.md says. All
// that follows from a position is float64.

#include <Eigen/SparseCore>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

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

// Exactly 0 at the other whole numbers.
double sinc(double x) {
  const double whole = std::round(x);
  const double sine = std::sin(std::numbers::pi * (x - whole)) * (std::fmod(whole, 2) == 0 ? 1 : -1);
  return x == 0 ? 1 : sine / (std::numbers::pi * x);
}

double antialias_filter(Mode mode, double x) {
  if (mode == Mode::lanczos) return std::abs(x) < 3 ? sinc(x) * sinc(x / 3) : 0;
  return mode == Mode::bicubic ? cubic(x, -0.5) : triangle(x);
}

std::vector<Tap> area_band(Index n, Index m, Index o) {
  std::vector<Tap> taps;
  for (Index i = o * n / m; i * m < (o + 1) * n; ++i) taps.push_back({i, 1});
  for (Tap& tap : taps) tap.weight /= static_cast<double>(taps.size());
  return taps;
}

// What output `o` reads from `n` inputs.
template <class Real>
std::vector<Tap> band(const Interpolate& op, Real scale, Index n, Index o) {
  const Real half = 0.5;
  const Real middle = static_cast<Real>(o) + half;
  const bool linear = op.is_linear();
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
  const Real radius = linear ? stretch : (op.mode == Mode::bicubic ? 2 : 3) * stretch;
  const Index begin = std::max<Index>(static_cast<Index>(std::fma(scale, middle, -radius) + half), 0);
  const Index end = std::min(static_cast<Index>(std::fma(scale, middle, radius) + half), n);
  double total = 0;
  for (Index i = begin; i < end; ++i) {
    const double distance = std::fma(-double{scale}, double{middle}, static_cast<double>(i) + 0.5) / stretch;
    total += taps.emplace_back(Tap{i, antialias_filter(op.mode, distance)}).weight;
  }
  for (Tap& tap : taps) tap.weight /= total;
  return taps;
}

template <class Real>
Real scale_of(const Interpolate& op, int which, Index n, Index m) {
  if (op.align_corners) return m == 1 ? 0 : static_cast<Real>(n - 1) / static_cast<Real>(m - 1);
  return op.size.empty() ? static_cast<Real>(1 / op.scale_factor[which])
                         : static_cast<Real>(n) / static_cast<Real>(m);
}

// As they are applied, so transposed for a backward.
struct AxisMatrices {
  int axis;
  Sparse weights;
  Sparse envelope;  // each weight as large as the largest of its forward band
};

// `which` counts the axes of space.
AxisMatrices matrices(const Problem& problem, int which) {
  const auto& op = problem.as<Interpolate>();
  const Shape& shape = problem.shape();
  const Shape resized = op.forward_output(shape);
  const Index n = shape[2 + which];
  const Index m = resized[2 + which];
  const bool copies = op.is_nearest() ? n == m && shape.rank() == 4 : shape == resized && !op.antialias;
  const bool in_float64 = problem.dtype() == DType::float64 && !op.is_nearest();

  std::vector<Eigen::Triplet<double, Index>> weights;
  std::vector<Eigen::Triplet<double, Index>> envelope;
  for (Index o = 0; o < m; ++o) {
    const std::vector<Tap> taps = copies                  ? std::vector<Tap>{{o, 1}}
                                  : op.mode == Mode::area ? area_band(n, m, o)
                                  : in_float64            ? band(op, scale_of<double>(op, which, n, m), n, o)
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
  return {2 + which, matrix(weights), matrix(envelope)};
}

Index longest_row(const Sparse& matrix) {
  Index longest = 0;
  for (Index row = 0; row < matrix.rows(); ++row) longest = std::max(longest, matrix.row(row).nonZeros());
  return longest;
}

// Those that shrink most come first, so that nothing between the passes is larger than an operand.
std::vector<AxisMatrices> passes(const Problem& problem) {
  std::vector<AxisMatrices> all;
  for (int which = 0; which < problem.shape().rank() - 2; ++which) all.push_back(matrices(problem, which));
  std::ranges::sort(all, {}, [](const AxisMatrices& one) {
    return static_cast<double>(one.weights.rows()) / static_cast<double>(one.weights.cols());
  });
  return all;
}

// A volume's depth counts with its height.
Terms terms(const std::vector<AxisMatrices>& passes) {
  Terms terms{0, 0};
  for (const AxisMatrices& one : passes)
    (one.axis == std::ssize(passes) + 1 ? terms.along_x : terms.along_y) += longest_row(one.envelope);
  terms.along_y = std::max<Index>(terms.along_y, 1);
  return terms;
}

Terms terms(const Problem& problem) { return terms(passes(problem)); }

// `values` are those of one plane of a tensor with these sizes.
std::vector<double> along(int axis, const Sparse& matrix, const std::vector<double>& values,
                          const Shape& sizes) {
  const Index after = std::accumulate(sizes.begin() + axis + 1, sizes.end(), Index{1}, std::multiplies{});
  const Index before = std::ssize(values) / matrix.cols() / after;
  std::vector<double> result(before * matrix.rows() * after);
  if (after == 1) {
    Plane::Map(result.data(), before, matrix.rows()).noalias() =
        Plane::Map(values.data(), before, matrix.cols()) * matrix.transpose();
    return result;
  }
  for (Index i = 0; i < before; ++i) {
    Plane::Map(&result[i * matrix.rows() * after], matrix.rows(), after).noalias() =
        matrix * Plane::Map(&values[i * matrix.cols() * after], matrix.cols(), after);
  }
  return result;
}

Draw draw(const Problem& problem, int /*input*/, bool holes) {
  return holes ? draw_with_holes(problem.input(), terms(problem)) : random_values();
}

// An infinity or a NaN reaches an output through each weight that is not zero.
std::vector<Intervals> run(const Problem& problem, SliceInputs inputs) {
  std::vector<Intervals> results{{inputs[Interpolate::kInput], inputs[Interpolate::kInput]}};
  auto& [value, radius] = results[0];
  const std::vector<AxisMatrices> all = passes(problem);
  const double share = relative_radius(problem, terms(all));
  for (double& size : radius) size = std::isfinite(size) ? std::abs(size) * share : 0;
  Shape sizes = problem.input().sizes;
  for (const AxisMatrices& one : all) {
    value = along(one.axis, one.weights, value, sizes);
    radius = along(one.axis, one.envelope, radius, sizes);
    sizes[one.axis] = one.weights.rows();
  }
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
          .scratch_values =
              [](const Problem& problem) {
                return 3 * std::max(problem.input().plane_size(), problem.output().plane_size());
              },
          .low_precision = [](const Problem& problem) { return sums_in_16_bits(problem, terms(problem)); }};
}

}  // namespace ft
