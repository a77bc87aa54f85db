// PyTorch's interpolate on the last two axes, and its backward, which is the exact transpose.
#pragma once

#include <array>
#include <optional>

#include "core/operator.hpp"

namespace ft {

inline constexpr std::int64_t kMaxAxisLength = std::int64_t{1} << 22;  // float32 positions need this

enum class Mode { nearest, nearest_exact, bilinear, bicubic };

constexpr std::string_view name_of(Mode mode) {
  constexpr std::array<std::string_view, 4> kNames{"nearest", "nearest-exact", "bilinear", "bicubic"};
  return kNames[static_cast<int>(mode)];
}

struct Interpolate {
  bool backward = false;
  Mode mode = Mode::nearest;
  std::optional<std::array<std::int64_t, 2>> size;  // [h, w]; this or the next
  std::optional<std::array<double, 2>> scale_factor;
  bool align_corners = false;
  bool antialias = false;

  [[nodiscard]] bool is_nearest() const { return mode == Mode::nearest || mode == Mode::nearest_exact; }
  // The forward's output for an input of `shape`.
  [[nodiscard]] Shape resized(const Shape& shape) const;

  // See OperatorKind.
  [[nodiscard]] std::string_view name() const { return backward ? "interpolate_backward" : "interpolate"; }
  [[nodiscard]] bool is_backward() const { return backward; }
  [[nodiscard]] OperandShapes operand_shapes(const Shape& shape, DType dtype) const;
  [[nodiscard]] static std::int64_t filter_taps() { return 0; }
  [[nodiscard]] static DType filter_type() { return DType::float32; }
  [[nodiscard]] static double typical_tap() { return 1; }
  [[nodiscard]] std::string class_label(const Shape& shape) const;
  [[nodiscard]] std::vector<double> features(const Shape& shape) const;
  [[nodiscard]] std::vector<Probe<Interpolate>> probes(const Shape& shape) const;

  bool operator==(const Interpolate&) const = default;
};

static_assert(OperatorKind<Interpolate>);

}  // namespace ft
