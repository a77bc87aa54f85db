#include "kernels/interpolate/bands.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "core/arithmetic.hpp"

namespace ft {

BandBuilder::BandBuilder(const AxisRule& rule, int group, int vector)
    : rule_{rule}, matrix_{rule}, group_{group} {
  constexpr std::int64_t kOne = std::int64_t{1} << 32;
  bands_ = {.slope = std::llround(std::min(rule.step * group, 4.0 * kMaxAxisLength) * kOne),
            .intercept = std::numeric_limits<i64>::max(),
            .start_mask = -vector,
            .last_start = static_cast<int>(rule.inputs),
            .inputs = static_cast<int>(rule.inputs),
            .groups = static_cast<int>(ceil_div(rule.outputs, group))};
  // The highest line that passes no group's first input; then the span that reaches every group's last.
  for (std::int64_t o = 0; o < rule.outputs; ++o) {
    if (matrix_.row(o).empty()) continue;
    bands_.intercept =
        std::min(bands_.intercept, (matrix_.first(o) + 1) * kOne - 1 - o / group * bands_.slope);
  }
  std::int64_t span = 1;
  for (std::int64_t o = 0; o < rule.outputs; ++o) {
    if (matrix_.row(o).empty()) continue;
    span = std::max(
        span, matrix_.first(o) + std::ssize(matrix_.row(o)) - bands_.start(static_cast<int>(o / group)));
  }
  bands_.span = static_cast<int>(round_up(span, vector));
}

Bands BandBuilder::write(DType dtype, int batch, bool groups_adjacent,
                         std::vector<std::byte>& constants) const {
  const std::int64_t size = size_of(accumulator(dtype));
  Bands bands = bands_;
  bands.span = static_cast<int>(round_up(bands.span, batch));
  bands.last_start = std::max(static_cast<int>(round_up(bands.inputs, -bands.start_mask)) - bands.span, 0);
  bands.table = static_cast<int>(round_up(std::ssize(constants), 128) / size);
  bands.tap_stride = groups_adjacent ? bands.groups * group_ : group_;
  bands.group_stride = groups_adjacent ? group_ : bands.span * group_;
  constants.resize((bands.table + std::int64_t{bands.groups} * bands.span * group_) * size);

  for (std::int64_t o = 0; o < rule_.outputs; ++o) {
    const auto group = static_cast<int>(o / group_);
    std::int64_t at = bands.table + group * bands.group_stride + o % group_ +
                      (matrix_.first(o) - bands.start(group)) * bands.tap_stride;
    for (const double weight : matrix_.row(o)) {
      const auto narrow = static_cast<float>(weight);
      std::memcpy(&constants[at * size], size == 8 ? static_cast<const void*>(&weight) : &narrow, size);
      at += bands.tap_stride;
    }
  }
  return bands;
}

int batch_length(std::int64_t total, std::int64_t most) {
  return static_cast<int>(ceil_div(total, ceil_div(total, std::max<std::int64_t>(most, 1))));
}

int chunk_for(std::int64_t wanted, int vector, int most) {
  int length = vector;
  for (const int candidate : {2, 3, 4, 5, 6, 8, 10, 12, 16, 20, 24, 32, 40, 48}) {
    if (candidate % vector == 0 && candidate <= most && length < wanted) length = candidate;
  }
  return length;
}

std::int64_t widest_window(const Bands& bands, std::int64_t groups, int vector) {
  std::int64_t widest = 0;
  for (std::int64_t first = 0; first < bands.groups; first += groups) {
    const int end =
        bands.start(static_cast<int>(std::min<std::int64_t>(first + groups, bands.groups) - 1)) + bands.span;
    widest = std::max(widest, round_up(end - (bands.start(static_cast<int>(first)) & -vector), vector));
  }
  return widest;
}

}  // namespace ft
