#include "device/cpu/instruction_set.hpp"

#include <fmt/format.h>
#include <hwy/targets.h>

#include <array>

namespace ft {
namespace {

struct Known {
  InstructionSet set;
  std::string_view name;
  std::int64_t target;  // Highway's
};

constexpr std::array<Known, 4> kBestFirst{{{InstructionSet::avx512, "avx512", HWY_AVX3},
                                           {InstructionSet::avx2, "avx2", HWY_AVX2},
                                           {InstructionSet::sse4, "sse4", HWY_SSE4},
                                           {InstructionSet::neon, "neon", HWY_NEON}}};

}  // namespace

std::string_view name_of(InstructionSet set) {
  for (const Known& known : kBestFirst) {
    if (known.set == set) return known.name;
  }
  return "baseline";
}

std::vector<InstructionSet> instruction_sets() {
  static const std::int64_t supported = hwy::SupportedTargets() & HWY_TARGETS;
  std::vector<InstructionSet> sets;
  for (const Known& known : kBestFirst) {
    if ((supported & known.target) != 0) sets.push_back(known.set);
  }
  sets.push_back(InstructionSet::baseline);
  return sets;
}

std::string architecture_of(std::string_view machine, InstructionSet set) {
  return fmt::format("{}-{}", machine, name_of(set));
}

InstructionSet instruction_set_of(const DeviceIdentity& device) {
  for (const Known& known : kBestFirst) {
    if (device.architecture.ends_with(known.name)) return known.set;
  }
  return InstructionSet::baseline;
}

}  // namespace ft
