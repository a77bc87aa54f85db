#include "selector/resemblance.hpp"

#include <algorithm>

namespace ft {
namespace {

constexpr double kRatios = 1.1;

bool within(double factor, double a, double b) { return a <= factor * b && b <= factor * a; }

double length(const Tensor& tensor, int axis) { return static_cast<double>(tensor.sizes[axis]); }
double ratio(const Problem& problem, int axis) {
  return length(problem.output(), axis) / length(problem.input(), axis);
}

// Below this range latency is the limit, and above it bandwidth, whatever the size.
double bytes(const Problem& problem) {
  return static_cast<double>(std::clamp<std::int64_t>(problem.bytes(), 1 << 20, 64 << 20));
}

}  // namespace

bool resembles(const Problem& a, const Problem& b, const Likeness& likeness) {
  const auto lengths_agree = [&](int axis) {
    return within(likeness.lengths, length(a.input(), axis), length(b.input(), axis));
  };
  const auto alignments_agree = [&](const Tensor& one, const Tensor& other) {
    return one.vector_bytes(one.inner_axis(a.layout())) == other.vector_bytes(other.inner_axis(a.layout()));
  };
  for (int axis = 2; axis < a.input().rank(); ++axis) {
    if (!lengths_agree(axis)) return false;
    if (axis < a.output().rank() && !within(kRatios, ratio(a, axis), ratio(b, axis))) return false;
  }
  return lengths_agree(a.input().inner_axis(a.layout())) && within(likeness.bytes, bytes(a), bytes(b)) &&
         alignments_agree(a.input(), b.input()) && alignments_agree(a.output(), b.output());
}

}  // namespace ft
