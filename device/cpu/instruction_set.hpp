// The instruction sets for which the CPU's kernels are built.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "core/config.hpp"

namespace ft {

// `baseline` is whatever the compiler may assume: on x86-64, one lane at a time.
enum class InstructionSet { baseline, sse4, avx2, avx512, neon };

std::string_view name_of(InstructionSet set);

// Those that this machine runs, the best first.
std::vector<InstructionSet> instruction_sets();

// A CPU's architecture is its machine type and its instruction set: "x86_64-avx2".
std::string architecture_of(std::string_view machine, InstructionSet set);
// The baseline where the architecture names none.
InstructionSet instruction_set_of(const DeviceIdentity& device);

}  // namespace ft
