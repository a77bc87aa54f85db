// upfirdn2d: per plane, insert zeros, pad or crop, convolve, keep every down-th sample, scale.
#pragma once

#include "core/operator.hpp"

namespace ft {

inline constexpr std::int64_t kMaxFactor = 65536;
inline constexpr std::int64_t kMaxTaps = std::int64_t{1} << 20;

struct FirAxis {
  std::int64_t up = 1;
  std::int64_t down = 1;
  std::int64_t before = 0;  // padding, in upsampled samples; a negative value crops
  std::int64_t after = 0;
  std::int64_t taps = 1;

  // Below 1 where the crop or the filter leaves nothing.
  [[nodiscard]] std::int64_t output_length(std::int64_t input_length) const;

  bool operator==(const FirAxis&) const = default;
};

enum class FilterForm {
  absent,     // one tap of 1, and no filter operand
  separable,  // x.taps values, applied along both axes
  full,       // y.taps rows of x.taps values
};

struct Upfirdn2d {
  FirAxis x;
  FirAxis y;
  FilterForm filter = FilterForm::absent;
  DType filter_dtype = DType::float32;
  bool flip_filter = false;  // true makes the convolution a correlation
  double gain = 1;

  // The operator that maps the gradient of the output to the gradient of an input of `shape`.
  [[nodiscard]] Upfirdn2d adjoint(const Shape& shape) const;

  // See OperatorKind.
  [[nodiscard]] static std::string_view name() { return "upfirdn2d"; }
  [[nodiscard]] static bool is_backward() { return false; }
  [[nodiscard]] OperandShapes operand_shapes(const Shape& shape, DType dtype) const;
  [[nodiscard]] std::int64_t filter_taps() const;
  [[nodiscard]] DType filter_type() const { return filter_dtype; }
  [[nodiscard]] double typical_tap() const;
  [[nodiscard]] std::string class_label(const Shape& shape) const;
  [[nodiscard]] static std::vector<double> features(const Shape& /*shape*/) { return {}; }
  [[nodiscard]] std::vector<Probe<Upfirdn2d>> probes(const Shape& shape) const;

  bool operator==(const Upfirdn2d&) const = default;
};

static_assert(OperatorKind<Upfirdn2d>);

}  // namespace ft
