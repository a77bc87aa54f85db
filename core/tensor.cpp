#include "core/tensor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <utility>

#include "core/errors.hpp"

namespace ft {

Shape dense_strides(const Shape& sizes, Layout layout) {
  const auto [n, c, h, w] = sizes;
  return layout == Layout::nchw ? Shape{c * h * w, h * w, w, 1} : Shape{c * h * w, 1, w * c, c};
}

Tensor Tensor::dense(DType dtype, const Shape& sizes, Layout layout) {
  return Tensor{.dtype = dtype, .sizes = sizes}.with_strides(dense_strides(sizes, layout), "strides");
}

Tensor Tensor::with_strides(const Shape& given, std::string_view field) const {
  Tensor result = *this;
  double reach = 0;
  for (int axis = 0; axis < 4; ++axis) {
    result.strides[axis] = sizes[axis] > 1 ? given[axis] : 0;
    reach += std::abs(static_cast<double>(result.strides[axis])) * static_cast<double>(sizes[axis] - 1);
  }
  if (reach > static_cast<double>(kMaxElements)) {
    throw InputError{{.field = std::string{field},
                      .value = to_string(given),
                      .expected = "strides that span at most 2^44 elements",
                      .remedy = "Give them in elements, not bytes, in the order N, C, H, W."}};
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
  for (int axis = 0; axis < 4; ++axis) offset += std::min<std::int64_t>(strides[axis], 0) * (sizes[axis] - 1);
  return offset;
}

std::int64_t Tensor::span() const {
  if (elements() == 0) return 0;
  std::int64_t span = 1;
  for (int axis = 0; axis < 4; ++axis) span += std::abs(strides[axis]) * (sizes[axis] - 1);
  return span;
}

std::int64_t Tensor::bytes() const { return std::min(elements(), span()) * size_of(dtype); }

Layout Tensor::layout() const { return strides[1] == 1 && plane_size() > 1 ? Layout::nhwc : Layout::nchw; }

bool Tensor::is_dense(Layout layout) const { return strides == dense(dtype, sizes, layout).strides; }

bool Tensor::may_overlap() const {
  if (elements() == 0) return false;
  std::array<std::pair<std::int64_t, std::int64_t>, 4> axes;
  for (int axis = 0; axis < 4; ++axis) axes[axis] = {std::abs(strides[axis]), sizes[axis]};
  std::sort(axes.begin(), axes.end());
  std::int64_t reach = 0;
  for (const auto& [stride, size] : axes) {
    if (size > 1 && stride <= reach) return true;
    reach += stride * (size - 1);
  }
  return false;
}

int Tensor::vector_bytes(int axis) const {
  if (strides[axis] != 1) return size_of(dtype);
  std::int64_t common = std::gcd<std::int64_t>(alignment / size_of(dtype), sizes[axis]);
  for (int other = 0; other < 4; ++other) {
    if (other != axis) common = std::gcd(common, strides[other]);
  }
  return static_cast<int>(common) * size_of(dtype);
}

void check_shape(const Shape& sizes, std::string_view field) {
  if (sizes[0] < 0 || *std::min_element(sizes.begin() + 1, sizes.end()) < 1) {
    throw InputError{{.field = std::string{field},
                      .value = to_string(sizes),
                      .expected = "[N, C, H, W] with C, H and W of 1 or more, and N of 0 or more",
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

std::string to_string(const Shape& shape) {
  return fmt::format("[{}, {}, {}, {}]", shape[0], shape[1], shape[2], shape[3]);
}

}  // namespace ft
