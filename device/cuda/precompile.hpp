// Compiling for a GPU that is not at hand.
#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "device/device.hpp"

namespace ft {

struct Architecture {
  int capability;
  int max_shared_kib;  // per block: the multiprocessor's, less the 1 KiB that CUDA keeps from sm_80 on

  [[nodiscard]] std::string name() const { return "sm_" + std::to_string(capability); }
};

inline constexpr auto kArchitectures = std::to_array<Architecture>({{75, 64},
                                                                    {80, 163},
                                                                    {86, 99},
                                                                    {87, 163},
                                                                    {89, 99},
                                                                    {90, 227},
                                                                    {100, 227},
                                                                    {103, 227},
                                                                    {110, 227},
                                                                    {120, 99},
                                                                    {121, 99}});

// Leaves a cubin of each kernel in the options' cache, and gives the version of the NVRTC that made them.
// `progress` gets the fraction done, from one thread at a time.
std::string precompile(const std::vector<GpuKernel>& kernels, const Architecture& architecture,
                       const DeviceOptions& options, const std::function<void(double)>& progress);

}  // namespace ft
