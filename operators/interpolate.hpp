// PyTorch's interpolate on the last two axes, and its backward, which is the exact transpose.
#pragma once

#include <array>
#include <optional>

#include "core/problem.hpp"

namespace ft {

inline constexpr std::int64_t kMaxAxisLength = std::int64_t{1} << 22;  // float32 positions need this

enum class Mode { nearest, nearest_exact, bilinear, bicubic };

constexpr std::string_view name_of(Mode mode) {
  constexpr std::array<std::string_view, 4> kNames{"nearest", "nearest-exact", "bilinear", "bicubic"};
  return kNames[static_cast<int>(mode)];
}

const Operator& interpolate_operator();
const Operator& interpolate_backward_operator();

// A problem's shape is the forward's input, also for a backward, whose input is the gradient that comes in.
struct Interpolate {
  enum : int { kInput, kOutput };  // the operands

  bool backward = false;
  Mode mode = Mode::nearest;
  std::optional<std::array<std::int64_t, 2>> size;  // [h, w]; this or the next
  std::optional<std::array<double, 2>> scale_factor;
  bool align_corners = false;
  bool antialias = false;

  [[nodiscard]] bool is_nearest() const { return mode == Mode::nearest || mode == Mode::nearest_exact; }
  // The forward's output for an input of `shape`.
  [[nodiscard]] Shape forward_output(const Shape& shape) const;
  [[nodiscard]] const Operator& op() const {
    return backward ? interpolate_backward_operator() : interpolate_operator();
  }

  bool operator==(const Interpolate&) const = default;
};

}  // namespace ft
