// The host's side of views.cuh, and the sizing of tiles that many families share.
#pragma once

#include <algorithm>
#include <cstring>
#include <optional>
#include <string>
#include <vector>

#include "core/arithmetic.hpp"
#include "core/problem.hpp"
#include "kernels/common/views.cuh"

namespace ft {

inline constexpr std::int64_t kMaxInt = 0x7FFFFFFF;
inline constexpr std::int64_t kMaxGridY = 65535;

// Lengths and strides that kernels keep in an int stay below this, so that sums of two fit as well.
inline constexpr std::int64_t kIntReach = std::int64_t{1} << 29;

struct PlanarViews {
  PlanarView input;
  PlanarView output;
  std::int64_t batches;  // for the grid's y
};

// Why the operands have no such views, if they have none.
std::optional<std::string> why_not_planar(const Problem& problem);
std::optional<std::string> why_not_channels_last(const Problem& problem);

PlanarViews planar_views(const Problem& problem);
ChannelsView channels_view(const Tensor& tensor);
StridedView strided_view(const Tensor& tensor);

// The most elements, up to 16 bytes of them, that one access can take along `axis` at multiples of `step`.
int vector_length(const Tensor& tensor, int axis, std::int64_t step);

// The size of the parts when `total` is cut into equal ones of about `wanted`. A little more is taken
// where that saves a part, so that 1025 is one part of "1024".
std::int64_t even_part(std::int64_t total, std::int64_t wanted);

// How many of `total` items, of `each` threads, a block should take to have about `wanted` threads and
// leave the fewest lanes idle. At least 1.
std::int64_t fullest_share(std::int64_t total, std::int64_t each, std::int64_t wanted,
                           std::int64_t max_threads);

// Adds `values` to a recipe's constants, by default aligned for any access, and gives their offset in bytes.
template <class T>
int append(const std::vector<T>& values, std::vector<std::byte>& constants, std::size_t alignment = 128) {
  const std::size_t offset = (constants.size() + alignment - 1) / alignment * alignment;
  constants.resize(offset + values.size() * sizeof(T));
  std::memcpy(&constants[offset], values.data(), values.size() * sizeof(T));
  return static_cast<int>(offset);
}

// For patches of `lanes` channels, `rows` and `columns`.
inline PatchGrid patch_grid(const Tensor& tensor, std::int64_t lanes, std::int64_t rows,
                            std::int64_t columns) {
  const auto extent = [](std::int64_t size) {
    return PatchGrid::Extent{size, Divisor::of(std::min(size, kMaxInt))};
  };
  PatchGrid grid{extent(ceil_div(tensor.channels(), lanes)), extent(ceil_div(tensor.width(), columns)),
                 extent(ceil_div(tensor.height(), rows))};
  grid.patches = tensor.batch() * grid.channels.size * grid.y.size * grid.x.size;
  return grid;
}

// The channels-last sums that a pass down the columns leaves for the pass across.
inline Tensor between_passes(const Problem& problem) {
  Shape sizes = problem.input().sizes;
  sizes[2] = problem.output().height();
  return Tensor::dense(accumulator(problem.dtype()), sizes, Layout::nhwc);
}

// Whether offsets and patch numbers need 64 bits.
inline bool needs_wide_index(const Problem& problem) {
  return std::max({problem.input().span(), problem.input().elements(), problem.output().span()}) >=
         2 * kIntReach;
}

// The most channels that one aligned access takes in both operands; 1 unless they are channels-last.
inline int most_channel_lanes(const Problem& problem) {
  if (problem.layout() != Layout::nhwc) return 1;
  return std::min(vector_length(problem.input(), 1, 8), vector_length(problem.output(), 1, 8));
}

}  // namespace ft
