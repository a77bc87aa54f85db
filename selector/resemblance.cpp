#include "selector/resemblance.hpp"

#include <algorithm>

namespace ft {
namespace {

constexpr double kRatios = 1.1;
constexpr double kLengths = 1.6;
constexpr double kBytes = 2;

bool within(double factor, double a, double b) { return a <= factor * b && b <= factor * a; }

double length(const Tensor& tensor, int axis) { return static_cast<double>(tensor.sizes[axis]); }
double ratio(const Problem& problem, int axis) {
  return length(problem.output, axis) / length(problem.input, axis);
}

// Below this range latency is the limit, and above it bandwidth, whatever the size.
double bytes(const Problem& problem) {
  return static_cast<double>(std::clamp<std::int64_t>(problem.bytes(), 1 << 20, 64 << 20));
}

}  // namespace

bool resembles(const Problem& a, const Problem& b) {
  const int inner = a.layout() == Layout::nhwc ? 1 : 3;
  const auto lengths_agree = [&](int axis) {
    return within(kLengths, length(a.input, axis), length(b.input, axis));
  };
  const auto ratios_agree = [&](int axis) { return within(kRatios, ratio(a, axis), ratio(b, axis)); };
  return lengths_agree(2) && lengths_agree(3) && lengths_agree(inner) && ratios_agree(2) && ratios_agree(3) &&
         within(kBytes, bytes(a), bytes(b)) && a.input.vector_bytes(inner) == b.input.vector_bytes(inner) &&
         a.output.vector_bytes(inner) == b.output.vector_bytes(inner);
}

}  // namespace ft
