// The host's side of across.cuh.
#pragma once

#include <algorithm>

#include "core/config.hpp"
#include "kernels/common/views.hpp"
#include "kernels/interpolate/bands.hpp"

namespace ft {

// From loop_x and loop_minor.
struct AcrossShape {
  // `is_whole` says that the problem is no slice of a larger one. Its chunks must then be multiples of
  // unit().
  AcrossShape(const Problem& problem, const Parameters& v, bool is_whole = true)
      : x{problem, Side::x},
        planar{problem.layout() == Layout::nchw},
        patch_x{v.at("loop_x")},
        lanes{std::min(v.at("loop_minor"), most_channel_lanes(problem))},
        load{planar ? vector_length(problem.input(), 3, v.at("loop_minor")) : 1},
        shifted{is_whole && planar && load < v.at("loop_minor") && can_shift(problem.input())},
        size{size_of(problem.dtype())},
        sum_words{size_of(accumulator(problem.dtype())) / 4} {}

  // Whether the rows are too misaligned for words, though each word that holds an element lies in the tensor.
  static bool can_shift(const Tensor& input) {
    return input.vector_bytes(3) == 2 && input.is_dense(Layout::nchw) && input.alignment >= 4 &&
           input.elements() % 2 == 0;
  }

  // A chunk is a whole number of these.
  [[nodiscard]] int unit() const { return shifted ? 2 : load; }
  [[nodiscard]] int words_per_load() const { return std::max(load * lanes * size / 4, 1); }

  // With the constants of across.cuh, then `more`.
  [[nodiscard]] GpuKernel kernel(const Problem& problem, const Bands& bands, int chunk,
                                 GpuKernel more) const {
    const std::int64_t stride = problem.input().strides[problem.shape().rank() - 1];
    ChunkColumns columns = stride != 1 ? kSpaced : shifted ? kShifted : kAdjacent;
    if (bands.span > bands.inputs || std::abs(stride) >= kIntReach / 4) columns = kClamped;
    more.constants.insert(more.constants.begin(), {{"kType", static_cast<int>(problem.dtype())},
                                                   {"kWideIndex", needs_wide_index(problem)},
                                                   {"kChannelsFirst", !planar},
                                                   {"kPatchX", patch_x},
                                                   {"kLanes", lanes},
                                                   {"kLoad", load},
                                                   {"kChunk", chunk},
                                                   {"kColumns", columns}});
    return more;
  }

  // Whether loop_minor is worth a sweep's time.
  [[nodiscard]] bool good_vector(const Problem& problem, const Parameters& v) const {
    const int vector = std::max(lanes, unit());
    return vector == v.at("loop_minor") && (planar ? shifted || vector <= std::max(x.step * patch_x, 1.0)
                                                   : vector * 2 >= most_channel_lanes(problem));
  }

  AxisRule x;
  bool planar;
  int patch_x, lanes, load;
  bool shifted;
  int size, sum_words;
};

}  // namespace ft
