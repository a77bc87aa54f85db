// The host's side of depth.cuh.
#pragma once

#include "kernels/common/views.hpp"
#include "kernels/interpolate/depth.cuh"
#include "kernels/interpolate/images.hpp"
#include "kernels/interpolate/matrix.hpp"

namespace ft {

inline const std::vector<int>& segment_lengths() {
  static const auto& lengths = *new std::vector{1, 2, 4, 8, 16, 32};
  return lengths;
}

// A long segment spreads a thread's set-up and its halo, and a short one leaves more threads.
inline int default_segment(const Problem& problem, const DeviceInfo& device, std::int64_t patch_elements) {
  const AxisRule z{problem, Side::z};
  const std::int64_t patches = problem.output().elements() / patch_elements;
  const double least_inputs = z.op.is_linear() && patches > std::int64_t{1024} * device.processors ? 4 : 1;
  const bool reads_twice = z.op.is_linear() && z.op.backward && z.step >= 1.5;  // at a segment's ends
  const std::int64_t threads = std::int64_t{reads_twice ? 1200 : 4096} * device.processors;
  int length = reads_twice || z.step < 0.4 ? 16 : 8;
  while (length > 1 && length * z.step >= 2 * least_inputs && patches / length < threads) length /= 2;
  while (length < 32 && length * z.step < 1) length *= 2;
  return length;
}

struct SegmentedGrid {
  // `patches` are those of one depth.
  SegmentedGrid(const Problem& problem, const PatchGrid& patches, const Parameters& v)
      : segments{depth_stride(problem.input()), depth_stride(problem.output()), Divisor::of(patches.y.size),
                 v.at("tile_d"), static_cast<int>(problem.output().depth())},
        grid{patches} {
    const std::int64_t count = ceil_div(segments.depth, segments.length);
    grid.y.size *= count;
    grid.y.fast = Divisor::of(std::min<std::int64_t>(grid.y.size, kMaxInt));
    grid.patches *= count;
    blocks = ceil_div(grid.patches, v.at("block_x"));
  }

  [[nodiscard]] bool can_be_counted() const { return std::max<std::int64_t>(blocks, grid.y.size) <= kMaxInt; }

  Segments segments;
  PatchGrid grid;
  std::int64_t blocks;
};

}  // namespace ft
