// Where the elements of an [N, C, H, W] tensor lie. Holds no pointer and no values.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>

#include "core/dtype.hpp"

namespace ft {

using Shape = std::array<std::int64_t, 4>;

enum class Layout { nchw, nhwc };

constexpr std::string_view name_of(Layout layout) { return layout == Layout::nchw ? "nchw" : "nhwc"; }

// No access is wider than this, so promising more changes nothing.
inline constexpr int kFullAlignment = 16;

// Far past any memory, and low enough that a length times a factor fits in 64 bits.
inline constexpr std::int64_t kMaxElements = std::int64_t{1} << 44;

struct Tensor {
  DType dtype = DType::float32;
  Shape sizes{};
  Shape strides{};  // in elements; 0 along an axis of length 1, so that equal tensors compare equal
  int alignment = kFullAlignment;  // of the first element's address, in bytes

  static Tensor dense(DType dtype, const Shape& sizes, Layout layout);
  // These two check the user's values; `field` names them in the error.
  [[nodiscard]] Tensor with_strides(const Shape& given, std::string_view field) const;
  [[nodiscard]] Tensor with_alignment(std::int64_t bytes, std::string_view field) const;

  [[nodiscard]] std::int64_t batch() const { return sizes[0]; }
  [[nodiscard]] std::int64_t channels() const { return sizes[1]; }
  [[nodiscard]] std::int64_t height() const { return sizes[2]; }
  [[nodiscard]] std::int64_t width() const { return sizes[3]; }
  [[nodiscard]] std::int64_t planes() const { return batch() * channels(); }
  [[nodiscard]] std::int64_t plane_size() const { return height() * width(); }
  [[nodiscard]] std::int64_t elements() const { return planes() * plane_size(); }

  // The offset of the lowest element from the first: 0 unless a stride is negative.
  [[nodiscard]] std::int64_t lowest() const;
  // Elements from the lowest to the highest, gaps included.
  [[nodiscard]] std::int64_t span() const;
  // What one pass over the tensor moves.
  [[nodiscard]] std::int64_t bytes() const;

  // nhwc where channels are adjacent in memory, dense or not.
  [[nodiscard]] Layout layout() const;
  [[nodiscard]] bool is_dense(Layout layout) const;
  // False only where every element surely has an address of its own.
  [[nodiscard]] bool may_overlap() const;
  // The widest aligned access, in bytes, that tiles every run along `axis`; one element where that axis
  // is not contiguous.
  [[nodiscard]] int vector_bytes(int axis) const;

  bool operator==(const Tensor&) const = default;
};

Shape dense_strides(const Shape& sizes, Layout layout);

// Refuses negative or empty axes (N may be 0) and more than kMaxElements.
void check_shape(const Shape& sizes, std::string_view field);

std::string to_string(const Shape& shape);

}  // namespace ft
