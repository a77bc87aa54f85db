// upfirdn2d, one tap at a time: each tap adds a scaled, evenly spaced part of the input to an evenly
// spaced part of the output.

#include <numeric>

#include "reference/plane.hpp"
#include "reference/reference.hpp"

namespace ft {
namespace {

using Eigen::Index;

// The outputs for which one tap lies over a real sample, and those samples.
struct Overlap {
  Index count = 0;
  Index first_output = 0;
  Index first_input = 0;
  Index output_step = 1;
  Index input_step = 1;

  [[nodiscard]] auto outputs() const { return Eigen::seqN(first_output, count, output_step); }
  [[nodiscard]] auto inputs() const { return Eigen::seqN(first_input, count, input_step); }
};

// Sample i stands at before + i * up in the padded signal, and output o starts its window at o * down.
std::vector<Overlap> overlaps(const FirAxis& axis, Index length) {
  std::vector<Overlap> result(axis.taps);
  const Index outputs = axis.output_length(length);
  const Index common = std::gcd(axis.up, axis.down);
  for (Index tap = 0; tap < axis.taps; ++tap) {
    Overlap overlap{.output_step = axis.up / common, .input_step = axis.down / common};
    for (Index output = 0; output < outputs; ++output) {
      const Index place = output * axis.down + tap - axis.before;
      if (place < 0 || place >= length * axis.up || place % axis.up != 0) continue;
      if (overlap.count++ == 0) {
        overlap.first_output = output;
        overlap.first_input = place / axis.up;
      }
    }
    result[tap] = overlap;
  }
  return result;
}

Plane correlate(const PlaneView& input, const Plane& weights, const FirAxis& y, const FirAxis& x) {
  Plane output = Plane::Zero(y.output_length(input.rows()), x.output_length(input.cols()));
  const std::vector<Overlap> rows = overlaps(y, input.rows());
  const std::vector<Overlap> columns = overlaps(x, input.cols());
  for (Index i = 0; i < y.taps; ++i) {
    for (Index j = 0; j < x.taps; ++j) {
      if (rows[i].count == 0 || columns[j].count == 0) continue;
      output(rows[i].outputs(), columns[j].outputs()) +=
          weights(i, j) * input(rows[i].inputs(), columns[j].inputs());
    }
  }
  return output;
}

// `filter` is one row where it is separable.
Plane upfirdn2d(const Upfirdn2d& op, const PlaneView& input, const Plane& filter) {
  const Plane weights = op.flip_filter ? filter : Plane{filter.reverse()};
  if (op.filter != FilterForm::separable) return correlate(input, weights, op.y, op.x);
  const FirAxis untouched;
  return correlate(correlate(input, weights, untouched, op.x), weights.transpose(), op.y, untouched);
}

}  // namespace

Terms terms(const Upfirdn2d& op, const Problem& /*problem*/) {
  return {(op.y.taps + op.y.up - 1) / op.y.up, (op.x.taps + op.x.up - 1) / op.x.up};
}

void run_reference(const Upfirdn2d& op, const Problem& problem, std::span<const double> filter,
                   const ReferencePlane& plane) {
  Plane taps = Plane::Ones(1, 1);
  if (!filter.empty()) taps = Plane::Map(filter.data(), std::ssize(filter) / op.x.taps, op.x.taps);
  const auto input = Plane::Map(plane.input.data(), problem.input.height(), problem.input.width());
  const Index rows = problem.output.height();
  const Index columns = problem.output.width();
  Plane::Map(plane.expected.data(), rows, columns) = op.gain * upfirdn2d(op, input, taps);
  Plane::Map(plane.magnitude.data(), rows, columns) =
      std::abs(op.gain) * upfirdn2d(op, finite_sizes(input), taps.cwiseAbs());
}

}  // namespace ft
