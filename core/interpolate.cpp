#include "core/interpolate.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"

namespace ft {
namespace {

template <class T>
std::string pair_text(const std::array<T, 2>& pair) {
  return fmt::format("[{}, {}]", pair[0], pair[1]);
}

double scaled_length(std::int64_t length, double factor) {
  return std::floor(static_cast<double>(length) * factor);
}

void check_flags(const Interpolate& op) {
  if (!op.is_nearest() || !(op.align_corners || op.antialias)) return;
  throw InputError{
      {.field = op.align_corners ? "align_corners" : "antialias",
       .value = "true",
       .expected = fmt::format("false with the mode {}, which blends no samples", name_of(op.mode)),
       .remedy = "Leave it out, or use bilinear or bicubic."}};
}

void check_lengths(const Interpolate& op, const Shape& shape) {
  if (op.size.has_value() == op.scale_factor.has_value()) {
    throw InputError{{.field = "size",
                      .value = op.size ? pair_text(*op.size) + ", beside a scale_factor"
                                       : "missing, and so is scale_factor",
                      .expected = "exactly one of the two",
                      .remedy = "Give the output's [h, w] as size, or the factors [h, w] as scale_factor."}};
  }
  const std::string limit = fmt::format("from 1 to {}", kMaxAxisLength);
  const char* why = "Sample positions are float32, which cannot count further. Resize in parts.";
  if (std::max(shape[2], shape[3]) > kMaxAxisLength) {
    throw InputError{
        {.field = "shape", .value = to_string(shape), .expected = "H and W " + limit, .remedy = why}};
  }
  for (const int i : {0, 1}) {
    const double length =
        op.size ? static_cast<double>((*op.size)[i]) : scaled_length(shape[2 + i], (*op.scale_factor)[i]);
    if (length >= 1 && length <= kMaxAxisLength) continue;
    throw InputError{{.field = op.size ? "size" : "scale_factor",
                      .value = op.size ? pair_text(*op.size)
                                       : fmt::format("{}, which turns a length of {} into {}",
                                                     pair_text(*op.scale_factor), shape[2 + i], length),
                      .expected = "output lengths " + limit,
                      .remedy = length > 1 ? why : "An output cannot be empty: use a larger value."}};
  }
}

}  // namespace

Shape Interpolate::resized(const Shape& shape) const {
  const auto length = [&](int i) {
    return size ? (*size)[i] : static_cast<std::int64_t>(scaled_length(shape[2 + i], (*scale_factor)[i]));
  };
  return {shape[0], shape[1], length(0), length(1)};
}

OperandShapes Interpolate::operand_shapes(const Shape& shape, DType /*dtype*/) const {
  check_flags(*this);
  check_lengths(*this, shape);
  return backward ? OperandShapes{resized(shape), shape} : OperandShapes{shape, resized(shape)};
}

std::string Interpolate::class_label(const Shape& /*shape*/) const {
  return fmt::format("{}{}", name_of(mode), antialias ? "-aa" : "");
}

// The ratios decide the length of the bands, so they count for more than the sizes.
std::vector<double> Interpolate::features(const Shape& shape) const {
  const Shape output = resized(shape);
  const auto ratio = [&](int axis) {
    return static_cast<double>(output[axis]) / static_cast<double>(shape[axis]);
  };
  return {3 * std::log2(ratio(2)), 3 * std::log2(ratio(3))};
}

std::vector<Probe<Interpolate>> Interpolate::probes(const Shape& shape) const {
  std::vector<Probe<Interpolate>> probes;
  const auto add = [&](const Shape& input, std::int64_t height, std::int64_t width) {
    Interpolate op = *this;
    op.scale_factor.reset();
    op.size = {height, width};
    probes.push_back({op, input});
  };
  // About this problem's ratios, and so its kernels, on a tensor whose smaller side is h by w.
  const Shape output = resized(shape);
  const auto add_alike = [&](std::int64_t n, std::int64_t c, std::int64_t h, std::int64_t w) {
    const auto side = [&](std::int64_t small, int axis, const Shape& of) {
      return std::min<std::int64_t>(small * of[axis] / std::min(shape[axis], output[axis]), 1200);
    };
    add({n, c, side(h, 2, shape), side(w, 3, shape)}, side(h, 2, output), side(w, 3, output));
  };
  add_alike(1, 8, 5, 8);
  add_alike(2, 3, 7, 13);
  add_alike(1, 8, 1, 331);
  add_alike(1, 8, 67, 2);
  add({3, 8, 1, 1}, 5, 3);
  add({3, 8, 9, 6}, 1, 1);
  add({1, 8, 23, 10}, 9, 27);
  add({1, 8, 10, 23}, 27, 9);
  return probes;
}

}  // namespace ft
