#include "core/tensor.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/errors.hpp"

namespace ft {

Shape axis_order(int rank, Layout layout) {
  const std::array<std::int64_t, kMaxRank> axes{0, 1, 2, 3, 4};
  Shape order{std::span{axes}.first(rank)};
  if (layout == Layout::nhwc && rank > 2) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Shape dense_strides(const Shape& sizes, Layout layout) {
  const Shape order = axis_order(sizes.rank(), layout);
  Shape strides = sizes;
  std::int64_t step = 1;
  for (int i = sizes.rank() - 1; i >= 0; --i) {
    const auto axis = static_cast<int>(order[i]);
    strides[axis] = step;
    step *= sizes[axis];
  }
  return strides;
}

Tensor Tensor::dense(DType dtype, const Shape& sizes, Layout layout) {
  return Tensor{.dtype = dtype, .sizes = sizes}.with_strides(dense_strides(sizes, layout), "strides");
}

Tensor Tensor::with_strides(const Shape& given, std::string_view field) const {
  if (given.rank() != rank()) {
    throw InputError{{.field = std::string{field},
                      .value = to_string(given),
                      .expected = fmt::format("a stride for each axis of {}", to_string(sizes)),
                      .remedy = "Write them in the order of the sizes, whatever the layout."}};
  }
  Tensor result = *this;
  result.strides = given;
  double reach = 0;
  for (int axis = 0; axis < rank(); ++axis) {
    result.strides[axis] = sizes[axis] > 1 ? given[axis] : 0;
    reach += std::abs(static_cast<double>(result.strides[axis])) * static_cast<double>(sizes[axis] - 1);
  }
  if (reach > static_cast<double>(kMaxElements)) {
    throw InputError{
        {.field = std::string{field},
         .value = to_string(given),
         .expected = "strides that span at most 2^44 elements",
         .remedy = fmt::format("Give them in elements, not bytes, in the order {}.", axis_names(rank()))}};
  }
  return result;
}

Tensor Tensor::with_alignment(std::int64_t bytes, std::string_view field) const {
  if (bytes < size_of(dtype) || !std::has_single_bit(static_cast<std::uint64_t>(bytes))) {
    throw InputError{{.field = std::string{field},
                      .value = std::to_string(bytes),
                      .expected = fmt::format("a power of two of at least {} bytes, the size of a {}",
                                              size_of(dtype), facts(dtype).name),
                      .remedy = "Use 16 for the start of an allocation, or the element's size if unsure."}};
  }
  Tensor result = *this;
  result.alignment = static_cast<int>(std::min<std::int64_t>(bytes, kFullAlignment));
  return result;
}

std::int64_t Tensor::lowest() const {
  std::int64_t offset = 0;
  for (int axis = 0; axis < rank(); ++axis)
    offset += std::min<std::int64_t>(strides[axis], 0) * (sizes[axis] - 1);
  return offset;
}

std::int64_t Tensor::span() const {
  if (elements() == 0) return 0;
  std::int64_t span = 1;
  for (int axis = 0; axis < rank(); ++axis) span += std::abs(strides[axis]) * (sizes[axis] - 1);
  return span;
}

std::int64_t Tensor::bytes() const { return std::min(elements(), span()) * size_of(dtype); }

Layout Tensor::layout() const { return plane_size() > 1 && strides[1] == 1 ? Layout::nhwc : Layout::nchw; }

int Tensor::inner_axis(Layout layout) const { return layout == Layout::nhwc && rank() > 2 ? 1 : rank() - 1; }

bool Tensor::is_dense(Layout layout) const { return strides == dense(dtype, sizes, layout).strides; }

bool Tensor::may_overlap() const {
  if (elements() == 0) return false;
  std::array<std::pair<std::int64_t, std::int64_t>, kMaxRank> axes{};
  for (int axis = 0; axis < rank(); ++axis) axes[axis] = {std::abs(strides[axis]), sizes[axis]};
  std::sort(axes.begin(), axes.end());
  std::int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (size <= 1) continue;
    if (stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

int Tensor::vector_bytes(int axis) const {
  if (strides[axis] != 1) return size_of(dtype);
  std::int64_t common = std::gcd<std::int64_t>(alignment / size_of(dtype), sizes[axis]);
  for (int other = 0; other < rank(); ++other) {
    if (other != axis) common = std::gcd(common, strides[other]);
  }
  return static_cast<int>(common) * size_of(dtype);
}

void check_shape(const Shape& sizes, std::string_view field) {
  if (sizes[0] < 0 || std::any_of(sizes.begin() + 1, sizes.end(), [](auto size) { return size < 1; })) {
    throw InputError{{.field = std::string{field},
                      .value = to_string(sizes),
                      .expected = fmt::format("[{}] with N of 0 or more, and the rest of 1 or more",
                                              axis_names(sizes.rank())),
                      .remedy = "Write each length out; only the batch may be empty."}};
  }
  double elements = 1;
  for (const std::int64_t size : sizes) elements *= static_cast<double>(std::max<std::int64_t>(size, 1));
  if (elements > static_cast<double>(kMaxElements)) {
    throw InputError{{.field = std::string{field},
                      .value = to_string(sizes),
                      .expected = "at most 2^44 elements",
                      .remedy = "No memory holds such a tensor: use smaller sizes, factors or padding."}};
  }
}

std::string_view axis_names(int rank) {
  return std::array{"N", "N, C", "N, C, W", "N, C, H, W", "N, C, D, H, W"}.at(rank - 1);
}

std::string to_string(const Shape& shape) { return fmt::format("[{}]", fmt::join(shape, ", ")); }

std::string to_label(const Shape& shape) { return fmt::format("{}", fmt::join(shape, "x")); }

}  // namespace ft
