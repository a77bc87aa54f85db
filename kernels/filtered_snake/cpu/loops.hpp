// The inner loops of filtered_snake on the CPU, built for each instruction set. They work on sums, a vector
// at a time, and run on to the end of one.
#pragma once

#include "core/config.hpp"
#include "kernels/filtered_snake/stage.cuh"

namespace ft::cpu {

template <class Sum>
struct SnakeLoops {
  // Turns u into v.
  void (*activate)(const Snake<Sum>& snake, Sum* u, i64 length);
  // Turns w, the gradient of v, into that of u. Adds the terms from `begin` to `end` to Snake's two sums.
  void (*differentiate)(const Snake<Sum>& snake, const Sum* u, Sum* w, i64 length, i64 begin, i64 end,
                        double* totals);
};

struct AllSnakeLoops : SnakeLoops<float>, SnakeLoops<double> {};

const AllSnakeLoops& snake_loops_for(const DeviceIdentity& device);

}  // namespace ft::cpu
