// upfirdn2d: per plane, insert zeros, pad or crop, convolve, keep every down-th sample, scale.
#pragma once

#include "core/problem.hpp"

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

const Operator& upfirdn2d_operator();

struct Upfirdn2d {
  enum : int { kInput, kFilter, kOutput };  // the operands

  FirAxis x;
  FirAxis y;
  FilterForm filter = FilterForm::absent;
  bool flip_filter = false;  // true makes the convolution a correlation
  double gain = 1;

  // The operator that maps the gradient of the output to the gradient of an input of `shape`.
  [[nodiscard]] Upfirdn2d adjoint(const Shape& shape) const;
  // The elements of the filter operand.
  [[nodiscard]] std::int64_t filter_taps() const;
  [[nodiscard]] static const Operator& op() { return upfirdn2d_operator(); }

  bool operator==(const Upfirdn2d&) const = default;
};

// float32 where there is no filter.
DType filter_dtype(const Problem& problem);

}  // namespace ft
