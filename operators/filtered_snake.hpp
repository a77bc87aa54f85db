// filtered_snake: along the time axis of [B, C, T], upsample, apply Snake, and downsample. And its backward.
#pragma once

#include "core/problem.hpp"

namespace ft {

inline constexpr std::int64_t kMaxSnakeRatio = 8;
inline constexpr std::int64_t kMaxSnakeTaps = 128;

const Operator& filtered_snake_operator();
const Operator& filtered_snake_backward_operator();

struct FilteredSnake {
  // The operands. The forward reads the first five, and writes one output.
  enum : int { kInput, kUpFilter, kDownFilter, kAlpha, kBeta, kOutputGradient };
  // What the backward writes, counted among its outputs.
  enum : int { kInputGradient, kAlphaGradient, kBetaGradient };

  bool backward = false;
  std::int64_t ratio = 2;
  std::optional<std::int64_t> given_up_taps;
  std::optional<std::int64_t> given_down_taps;
  bool logscale = false;
  double eps = 1e-9;

  [[nodiscard]] std::int64_t up_taps() const { return given_up_taps.value_or(6 * ratio); }
  [[nodiscard]] std::int64_t down_taps() const { return given_down_taps.value_or(6 * ratio); }
  [[nodiscard]] const Operator& op() const {
    return backward ? filtered_snake_backward_operator() : filtered_snake_operator();
  }
};

}  // namespace ft
