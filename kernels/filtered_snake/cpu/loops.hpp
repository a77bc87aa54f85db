// The inner loops of filtered_snake on the CPU, built for each instruction set. They work on sums, a vector
// at a time, and may touch up to kSnakeSlack values past `length`.
#pragma once

#include "core/config.hpp"
#include "kernels/cpu/prefetch.hpp"
#include "kernels/filtered_snake/stage.cuh"

namespace ft::cpu {

inline constexpr i64 kSnakeSlack = 32;

template <class Sum>
struct SnakeLoops {
  // target[i] is the sum of weights[k] * source[offsets[k] + i], in the order of k. The work that `ahead`
  // counts is taps * length.
  void (*filter)(const Sum* weights, const int* offsets, int taps, const Sum* source, Sum* target, i64 length,
                 Prefetcher& ahead);
  // Turns u into v.
  void (*activate)(const Snake<Sum>& snake, Sum* u, i64 length);
  // Turns w, the gradient of v, into that of u. Adds the terms from `begin` to `end` to Snake's two sums.
  void (*differentiate)(const Snake<Sum>& snake, const Sum* u, Sum* w, i64 length, i64 begin, i64 end,
                        double* totals);
};

struct AllSnakeLoops {
  SnakeLoops<float> float32;
  SnakeLoops<double> float64;
};

const AllSnakeLoops& snake_loops_for(const DeviceIdentity& device);

}  // namespace ft::cpu
