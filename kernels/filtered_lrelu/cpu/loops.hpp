// The gate of filtered_lrelu on the CPU, built for each instruction set. Each loop works in place on four
// rows of sums, `pitch` apart, whose `length` is a whole number of vectors.
#pragma once

#include <cstdint>
#include <type_traits>

#include "core/config.hpp"
#include "kernels/filtered_lrelu/geometry.cuh"

namespace ft::cpu {

// A byte of the state, as wide as a sum.
template <class Sum>
using StateLane = std::conditional_t<sizeof(Sum) == 4, std::int32_t, std::int64_t>;

template <class Sum>
struct GateLoops {
  // `state` is null where it is not wanted.
  void (*activate)(const Gate<Sum>& gate, Sum* rows, i64 pitch, i64 length, StateLane<Sum>* state);
  void (*scale)(const Gate<Sum>& gate, Sum* rows, i64 pitch, i64 length, const StateLane<Sum>* state);
};

struct AllGateLoops : GateLoops<float>, GateLoops<double> {};

const AllGateLoops& gate_loops_for(const DeviceIdentity& device);

}  // namespace ft::cpu
