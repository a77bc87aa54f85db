// Builds the loops for each instruction set. Highway includes this file again for every one.

#include "kernels/cpu/loops.hpp"

#include "kernels/cpu/targets.hpp"

#define HWY_TARGET_INCLUDE "kernels/cpu/loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/combine-inl.hpp"
#include "kernels/cpu/correlate-inl.hpp"
#include "kernels/cpu/move-inl.hpp"
#include "kernels/cpu/split-inl.hpp"
#include "kernels/cpu/transpose-inl.hpp"

namespace ft::cpu::HWY_NAMESPACE {

template <class T, class Sum = Accumulator<T>>
constexpr Loops loops_of(const Loops* on_sums) {
  return {.lanes = kLanes<T>,
          .element_bytes = sizeof(T),
          .sum_bytes = sizeof(Sum),
          .on_sums = on_sums,
          .combine_to_sums = combine<T, Sum>,
          .combine_from_sums = combine<Sum, T>,
          .combine_elements = combine<T, T>,
          .rows_to_columns = rows_to_columns<T>,
          .columns_to_rows = columns_to_rows<T>,
          .widen_lines = convert_lines<T, Sum>,
          .split_lines = split_lines<T>,
          .narrow_lines = convert_lines<Sum, T>,
          .filter = filter<Sum>,
          .correlate = correlate<Sum>,
          .interleave = interleave<Sum>,
          .pick_bytes = pick_bytes};
}

// By DType.
constexpr Loops kLoops[4]{loops_of<Half>(kLoops + 2), loops_of<BFloat16>(kLoops + 2),
                          loops_of<float>(kLoops + 2), loops_of<double>(kLoops + 3)};

}  // namespace ft::cpu::HWY_NAMESPACE

#if HWY_ONCE
namespace ft::cpu {

const Loops& loops_for(DType dtype, const DeviceIdentity& device) {
  return FT_BUILT_FOR(device, kLoops)[static_cast<int>(dtype)];
}

}  // namespace ft::cpu
#endif
