// One axis of interpolate as a banded matrix, by the rule of docs/reference/operators.md. Every mode and both
// directions come down to this, and a backward's is the forward's, transposed, to the bit.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "operators/interpolate.hpp"

namespace ft {

// A side that the rank lacks has a length of 1.
enum class Side { y = 0, x = 1, z = 2 };

// Why a family of that kind does not support the problem, if it does not. Weighted families take all but the
// forward of the nearest modes, which copies bits and has families of its own.
std::optional<std::string> why_not_weighted(const Problem& problem);
std::optional<std::string> why_not_nearest(const Problem& problem);
std::optional<std::string> why_not_bicubic(const Problem& problem);

// Whether so many inputs lie between the bands of two outputs that reading them all is a waste.
inline bool bands_are_sparse(double step, std::int64_t band) {
  return step > 1.5 * static_cast<double>(band);
}

// What follows from the sizes alone, at no cost.
struct AxisRule {
  AxisRule(const Problem& problem, Side side);

  // About how many inputs `count` neighbouring outputs read.
  [[nodiscard]] std::int64_t reach(std::int64_t count) const;

  [[nodiscard]] bool is_sparse() const { return bands_are_sparse(step, reach(1)); }

  [[nodiscard]] bool is_identity() const { return inputs == outputs && (scale == 1 || inputs == 1); }

  Interpolate op;
  std::int64_t inputs = 1;  // of the matrix as it is applied
  std::int64_t outputs = 1;
  bool copies = true;
  bool in_float64;
  double scale = 1;  // the forward's, already rounded
  double step = 1;   // inputs from one output to the next
};

// Inputs under one output.
inline std::int64_t gather_window(const Problem& problem) {
  return AxisRule{problem, Side::x}.reach(1) * AxisRule{problem, Side::y}.reach(1);
}

// Such ratios suggest sizes that change from call to call, and the bands' lengths with them.
bool has_irregular_ratios(const Problem& problem);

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
  void add_area_row(std::int64_t n, std::int64_t m, std::int64_t output, std::vector<double>& row);
  void add_row(std::int64_t first, std::span<const double> weights);
  void transpose(std::int64_t columns);

  std::vector<std::int64_t> firsts_;
  std::vector<std::int64_t> starts_{0};
  std::vector<double> weights_;
};

// For the forward of a nearest mode, the input that each output copies.
std::vector<int> nearest_inputs(const AxisRule& rule);

}  // namespace ft
