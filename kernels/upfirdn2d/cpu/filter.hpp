// Reads upfirdn2d's filter, which is data: each task takes it anew.
#pragma once

#include "kernels/common/portable.cuh"
#include "operators/upfirdn2d.hpp"

namespace ft::cpu {

struct Filter {
  static Filter of(const Problem& problem) {
    const auto& op = problem.as<Upfirdn2d>();
    return {op.filter_taps(), op.flip_filter ? 1 : 0, size_of(filter_dtype(problem)), op.gain};
  }

  // In correlation order, without the gain.
  [[nodiscard]] double tap(const void* values, i64 index) const {
    if (taps == 0) return 1;
    const i64 at = flip != 0 ? index : taps - 1 - index;
    return tap_bytes == 8 ? static_cast<const double*>(values)[at] : static_cast<const float*>(values)[at];
  }

  i64 taps;  // 0 where there is no filter
  i64 flip;
  i64 tap_bytes;
  double gain;
};

// Sets one of an array of weights, which have the type of the sums.
inline void set_weight(void* weights, i64 sum_bytes, i64 index, double value) {
  if (sum_bytes == 8) {
    static_cast<double*>(weights)[index] = value;
  } else {
    static_cast<float*>(weights)[index] = static_cast<float>(value);
  }
}

}  // namespace ft::cpu
