#include "kernels/common/stage.hpp"

#include <limits>

#include "core/arithmetic.hpp"

namespace ft {

Chunking::Chunking(const Tensor& input)
    : shifted{input.vector_bytes(3) < 4},
      length{shifted ? 2 : input.vector_bytes(3) / size_of(input.dtype)} {}

Staging plan_staging(const StagedWindow& window, const Chunking& chunking, std::int64_t threads) {
  constexpr std::int64_t kSetUpInRows = 5;  // finding a column costs about as much as this many copies
  const std::int64_t chunks = ceil_div(window.columns + (chunking.shifted ? 1 : 0), chunking.length);
  const int step = chunking.shifted ? 2 : 1;
  std::int64_t best_groups = step;
  std::int64_t best_cost = std::numeric_limits<std::int64_t>::max();
  for (std::int64_t groups = step; groups <= window.rows; groups += step) {
    const std::int64_t cost =
        ceil_div(window.planes * groups * chunks, threads) * (ceil_div(window.rows, groups) + kSetUpInRows);
    if (cost >= best_cost) continue;
    best_cost = cost;
    best_groups = groups;
  }
  return {.chunks = Divisor::of(chunks),
          .groups = Divisor::of(best_groups),
          .rows = Divisor::of(window.rows),
          .pitch = static_cast<int>(window.pitch)};
}

std::int64_t staged_output_pitch(const Tensor& output, std::int64_t columns) {
  if (output.height() == 1) return columns;
  return columns + floor_mod(output.strides[2] - columns, 16 / size_of(output.dtype));
}

}  // namespace ft
