// For a file that Highway builds once for each instruction set. It comes before Highway's own headers.
#pragma once

#include <array>

#include "device/cpu/instruction_set.hpp"

// Only those of InstructionSet: each costs build time, and the loops need vectors of a known length.
#define HWY_DISABLED_TARGETS ~(HWY_SCALAR | HWY_EMU128 | HWY_SSE4 | HWY_AVX2 | HWY_AVX3 | HWY_NEON)

// The constant `name`, as it was built for the device's instruction set.
#define FT_BUILT_FOR(device, name)       \
  ft::cpu::built_for(                    \
      device, HWY_STATIC_DISPATCH(name), \
      {nullptr, HWY_CHOOSE_SSE4(name), HWY_CHOOSE_AVX2(name), HWY_CHOOSE_AVX3(name), HWY_CHOOSE_NEON(name)})

namespace ft::cpu {

// `built` goes by InstructionSet. One that is not built, since the compiler may assume a better, is null.
template <class T>
const T& built_for(const DeviceIdentity& device, const T& baseline, const std::array<const T*, 5>& built) {
  const T* chosen = built[static_cast<int>(instruction_set_of(device))];
  return chosen != nullptr ? *chosen : baseline;
}

}  // namespace ft::cpu
