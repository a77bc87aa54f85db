// filtered_lrelu: per plane, add a bias, upsample, apply a leaky ReLU, and downsample. And its derivatives.
#pragma once

#include "operators/upfirdn2d.hpp"

namespace ft {

inline constexpr std::int64_t kMaxLreluFactor = 256;
inline constexpr std::int64_t kMaxLreluTaps = 1024;  // along one axis

// The state has two bits for each sample of the upsampled image. A byte holds four rows of one column, the
// first in its lowest bits, and a row of bytes is padded to a multiple of 8. Bits that belong to no sample,
// or to one that no output reads, may hold anything.
inline constexpr std::int64_t kStateRows = 4;
inline constexpr std::int64_t kStateColumns = 8;
inline constexpr int kPositiveBit = 1;  // the sample was above zero
inline constexpr int kClampedBit = 2;   // the activation was strictly beyond the clamp

struct FilteredLrelu {
  // Given the state, the operator's derivative is a linear map. The tangent applies it, and the backward its
  // transpose. Each is the other's gradient.
  enum class Direction { forward, backward, tangent };
  // The first three operands in each direction.
  enum : int { kInput, kUpFilter, kDownFilter };

  Direction direction = Direction::forward;
  Integers up_filter;  // {h, w}; {n} for a separable one; empty for none
  Integers down_filter;
  std::int64_t up = 1;
  std::int64_t down = 1;
  std::array<std::int64_t, 4> padding{};  // left, right, top, bottom
  bool flip_filter = false;
  double gain = 1.4142135623730951;
  double slope = 0.2;
  std::optional<double> clamp;
  bool bias = true;
  bool state = false;  // whether the forward writes it

  [[nodiscard]] bool forward() const { return direction == Direction::forward; }
  [[nodiscard]] bool backward() const { return direction == Direction::backward; }

  // Among the operands. In the backward, the first is the bias's gradient.
  [[nodiscard]] int bias_operand() const { return backward() ? 5 : 3; }
  [[nodiscard]] int state_operand() const { return forward() ? 5 : backward() ? 3 : 4; }

  // The steps of the forward, before and after the activation.
  [[nodiscard]] Upfirdn2d upsampling() const;
  [[nodiscard]] Upfirdn2d downsampling() const;

  [[nodiscard]] const Operator& op() const;
};

// In the order of the directions.
const Operators& filtered_lrelu_operators();

}  // namespace ft
