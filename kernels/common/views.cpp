#include "kernels/common/views.hpp"

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"

namespace ft {
namespace {

bool evenly_spaced_planes(const Tensor& t) {
  return t.batch() == 1 || t.channels() == 1 || t.strides[0] == t.channels() * t.strides[1];
}

bool one_batch(const Problem& problem) {
  return evenly_spaced_planes(problem.input()) && evenly_spaced_planes(problem.output());
}

PlanarView planar_view(const Tensor& t, bool one_batch) {
  return {.batch_stride = one_batch ? 0 : t.strides[0],
          .plane_stride = t.channels() == 1 ? t.strides[0] : t.strides[1],
          .row_stride = static_cast<int>(t.height() == 1 ? t.width() : t.strides[2]),
          .height = static_cast<int>(t.height()),
          .width = static_cast<int>(t.width()),
          .planes = static_cast<int>(one_batch ? t.planes() : t.channels())};
}

bool in_int_reach(const Tensor& t) {
  return std::max({t.height(), t.width(), t.planes(), std::abs(t.strides[2]), std::abs(t.strides[3])}) <
         kIntReach;
}

constexpr const char* kTooLong = "it keeps lengths and row strides in 32 bits";

}  // namespace

std::optional<std::string> why_not_planar(const Problem& problem) {
  for (const Tensor* t : {&problem.input(), &problem.output()}) {
    if (t->width() > 1 && t->strides[3] != 1) return "it needs contiguous rows";
    if (!in_int_reach(*t)) return kTooLong;
  }
  if (!one_batch(problem) && problem.input().batch() > kMaxGridY)
    return "it needs evenly spaced planes past N = 65535";
  return {};
}

std::optional<std::string> why_not_channels_last(const Problem& problem) {
  for (const Tensor* t : {&problem.input(), &problem.output()}) {
    if (t->strides[1] != 1) return "it needs contiguous channels";
    if (!in_int_reach(*t)) return kTooLong;
  }
  return {};
}

PlanarViews planar_views(const Problem& problem) {
  const bool merged = one_batch(problem);
  return {planar_view(problem.input(), merged), planar_view(problem.output(), merged),
          merged ? 1 : problem.input().batch()};
}

ChannelsView channels_view(const Tensor& t) {
  return {.batch_stride = t.strides[0],
          .row_stride = static_cast<int>(t.strides[2]),
          .pixel_stride = static_cast<int>(t.strides[3]),
          .height = static_cast<int>(t.height()),
          .width = static_cast<int>(t.width())};
}

StridedView strided_view(const Tensor& t) {
  StridedView view{};
  std::copy(t.sizes.begin(), t.sizes.end(), view.sizes);
  std::copy(t.strides.begin(), t.strides.end(), view.strides);
  return view;
}

int vector_length(const Tensor& tensor, int axis, std::int64_t step) {
  return static_cast<int>(std::gcd<std::int64_t>(tensor.vector_bytes(axis) / size_of(tensor.dtype), step));
}

std::int64_t even_part(std::int64_t total, std::int64_t wanted) {
  return ceil_div(total, ceil_div(total, std::max<std::int64_t>(wanted + wanted / 8, 1)));
}

std::int64_t fullest_share(std::int64_t total, std::int64_t each, std::int64_t wanted,
                           std::int64_t max_threads) {
  const std::int64_t most =
      std::clamp<std::int64_t>(std::min(wanted + wanted / 4, max_threads) / each, 1, total);
  // A block costs its warps, and a little besides.
  const auto cost = [&](std::int64_t share) {
    return ceil_div(total, share) * (4 * ceil_div(share * each, 32) + 1);
  };
  std::int64_t best = most;
  for (std::int64_t share = most; share >= std::max<std::int64_t>(most * 5 / 8, 1); --share) {
    if (cost(share) <= cost(best)) best = share;
  }
  return best;
}

}  // namespace ft
