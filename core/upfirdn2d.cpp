#include "core/upfirdn2d.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/errors.hpp"
#include "core/integers.hpp"

namespace ft {
namespace {

// The longest upsampled axis, so that the padding of an adjoint is always allowed.
constexpr std::int64_t kMaxPadding = 2 * kMaxElements * kMaxFactor;

std::string pair_text(std::int64_t x, std::int64_t y) {
  return x == y ? std::to_string(x) : fmt::format("[{}, {}]", x, y);
}

std::string filter_text(const Upfirdn2d& op) {
  return op.filter == FilterForm::full ? fmt::format("[{}, {}]", op.y.taps, op.x.taps)
                                       : fmt::format("[{}]", op.x.taps);
}

std::string padding_text(const Upfirdn2d& op) {
  return to_string(Shape{op.x.before, op.x.after, op.y.before, op.y.after});
}

void check_factors(const char* field, std::int64_t x, std::int64_t y, const char* remedy) {
  if (std::min(x, y) >= 1 && std::max(x, y) <= kMaxFactor) return;
  throw InputError{{.field = field,
                    .value = pair_text(x, y),
                    .expected = fmt::format("integers from 1 to {}", kMaxFactor),
                    .remedy = remedy}};
}

void check_filter(const Upfirdn2d& op, DType dtype) {
  if (std::min(op.x.taps, op.y.taps) < 1 || std::max(op.x.taps, op.y.taps) > kMaxTaps ||
      op.filter_taps() > kMaxTaps) {
    throw InputError{{.field = "filter_shape",
                      .value = filter_text(op),
                      .expected = fmt::format("1 to {} taps in all", kMaxTaps),
                      .remedy = "Use [h, w] for a 2-D filter, [n] for a separable one, or leave it out."}};
  }
  if (op.filter_dtype != DType::float32 && (op.filter_dtype != DType::float64 || dtype != DType::float64)) {
    throw InputError{{.field = "filter_dtype",
                      .value = std::string{facts(op.filter_dtype).name},
                      .expected = "float32, or float64 with float64 tensors",
                      .remedy = "Convert the filter to float32."}};
  }
}

void check_fields(const Upfirdn2d& op, DType dtype) {
  check_factors("up", op.x.up, op.y.up, "Use 1 to insert no zeros, or 2 to double the size.");
  check_factors("down", op.x.down, op.y.down, "Use 1 to keep every sample, or 2 to keep every second one.");
  check_filter(op, dtype);
  for (const std::int64_t side : {op.x.before, op.x.after, op.y.before, op.y.after}) {
    if (side >= -kMaxPadding && side <= kMaxPadding) continue;
    throw InputError{{.field = "padding",
                      .value = padding_text(op),
                      .expected = "sides between -2^61 and 2^61",
                      .remedy = "Use a padding near the filter's length."}};
  }
  if (!(std::abs(op.gain) <= std::numeric_limits<float>::max())) {
    throw InputError{{.field = "gain",
                      .value = fmt::format("{}", op.gain),
                      .expected = "a finite number within the range of float32",
                      .remedy = "Use 1 to leave the values unscaled."}};
  }
}

FirAxis transposed(const FirAxis& axis, std::int64_t length) {
  return {.up = axis.down,
          .down = axis.up,
          .before = axis.taps - axis.before - 1,
          .after = length * axis.up - axis.output_length(length) * axis.down + axis.before - axis.up + 1,
          .taps = axis.taps};
}

// `axis` with its padding moved by `shift`, and about as many outputs as its factors give.
FirAxis probe_axis(FirAxis axis, std::int64_t length, std::int64_t shift) {
  constexpr std::int64_t kLongest = 1200;
  const std::int64_t outputs =
      std::clamp<std::int64_t>(length * axis.up / axis.down + shift % 2, 1, kLongest);
  axis.before = axis.taps / 2 + shift;
  axis.after = (outputs - 1) * axis.down + axis.taps - length * axis.up - axis.before;
  return axis;
}

}  // namespace

std::int64_t FirAxis::output_length(std::int64_t input_length) const {
  return floor_div(input_length * up + before + after - taps, down) + 1;
}

Upfirdn2d Upfirdn2d::adjoint(const Shape& shape) const {
  Upfirdn2d result = *this;
  result.x = transposed(x, shape[3]);
  result.y = transposed(y, shape[2]);
  result.flip_filter = !flip_filter;
  return result;
}

OperandShapes Upfirdn2d::operand_shapes(const Shape& shape, DType dtype) const {
  check_fields(*this, dtype);
  const Shape output{shape[0], shape[1], y.output_length(shape[2]), x.output_length(shape[3])};
  if (output[2] < 1 || output[3] < 1) {
    throw InputError{{.field = "padding",
                      .value = padding_text(*this),
                      .expected = fmt::format("one that leaves an output: the padded image is {} high and {} "
                                              "wide, and the filter needs {} by {}",
                                              shape[2] * y.up + y.before + y.after,
                                              shape[3] * x.up + x.before + x.after, y.taps, x.taps),
                      .remedy = "Crop less, pad more, or use a shorter filter."}};
  }
  return {.input = shape, .output = output};
}

std::int64_t Upfirdn2d::filter_taps() const {
  if (filter == FilterForm::absent) return 0;
  return filter == FilterForm::separable ? x.taps : x.taps * y.taps;
}

double Upfirdn2d::typical_tap() const {
  const double terms = static_cast<double>(ceil_div(x.taps, x.up) * ceil_div(y.taps, y.up));
  const double product = 1 / (std::sqrt(terms) * std::clamp(std::abs(gain), 0x1p-60, 0x1p60));
  return filter == FilterForm::separable ? std::sqrt(product) : product;
}

std::string Upfirdn2d::class_label(const Shape& /*shape*/) const {
  std::string label = filter == FilterForm::absent      ? "nofilter"
                      : filter == FilterForm::separable ? fmt::format("sep{}", x.taps)
                                                        : fmt::format("f{}x{}", y.taps, x.taps);
  if (x.up > 1 || y.up > 1) label += fmt::format("-up{}x{}", x.up, y.up);
  if (x.down > 1 || y.down > 1) label += fmt::format("-down{}x{}", x.down, y.down);
  return label;
}

std::vector<Probe<Upfirdn2d>> Upfirdn2d::probes(const Shape& /*shape*/) const {
  std::vector<Probe<Upfirdn2d>> probes;
  const auto add = [&](const Shape& shape, std::int64_t shift_x, std::int64_t shift_y) {
    Upfirdn2d op = *this;
    op.x = probe_axis(x, shape[3], shift_x);
    op.y = probe_axis(y, shape[2], shift_y);
    probes.push_back({op, shape});
  };
  // Every pair of phases against the inserted zeros. Past 16 pairs, every phase of each axis up to the
  // 16th; only kernels that take the phase at run time serve such factors. The steps of `up` on top
  // move the first input through the places of a 16-byte vector.
  const bool all_pairs = x.up * y.up <= 16;
  const std::int64_t count = all_pairs ? std::max<std::int64_t>(x.up * y.up, 8) : 16;
  for (std::int64_t i = 0; i < count; ++i) {
    add({1, 8, 11, 24}, i % x.up + (i % 8 - 4) * x.up, all_pairs ? i / x.up % y.up : i % y.up);
  }
  add({2, 3, 7, 13}, 0, 0);
  add({3, 8, 1, 1}, 0, 0);
  add({1, 8, 3, 1101}, 1, 0);
  add({1, 8, 301, 6}, 0, 1);
  return probes;
}

}  // namespace ft
