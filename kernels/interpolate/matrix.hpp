// One axis of a resize as a banded matrix, by the rule of docs/operators.md. Every mode and both
// directions come down to this, and a backward's is the forward's, transposed, to the bit.
#pragma once

#include <span>
#include <vector>

#include "core/problem.hpp"

namespace ft {

enum class Side { y = 0, x = 1 };

// What follows from the sizes alone, at no cost.
struct AxisRule {
  AxisRule(const Problem& problem, Side side);

  // About how many inputs `count` neighbouring outputs read.
  [[nodiscard]] std::int64_t reach(std::int64_t count) const;

  Interpolate op;
  std::int64_t inputs;  // of the matrix as it is applied
  std::int64_t outputs;
  bool copies;
  bool in_float64;
  double scale;  // the forward's, already rounded
  double step;   // inputs from one output to the next
};

class BandedMatrix {
 public:
  explicit BandedMatrix(const AxisRule& rule);

  // A row's weights, less the zeros at its ends, and the input under the first. A row may be empty.
  [[nodiscard]] std::span<const double> row(std::int64_t output) const {
    return {weights_.data() + starts_[output], weights_.data() + starts_[output + 1]};
  }
  [[nodiscard]] std::int64_t first(std::int64_t output) const { return firsts_[output]; }

 private:
  template <class Real>
  void add_forward_row(const AxisRule& rule, std::int64_t length, std::int64_t output,
                       std::vector<double>& row);
  void add_row(std::int64_t first, std::span<const double> weights);
  void transpose(std::int64_t columns);

  std::vector<std::int64_t> firsts_;
  std::vector<std::int64_t> starts_{0};
  std::vector<double> weights_;
};

}  // namespace ft
