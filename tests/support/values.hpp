// Runs plans on values that a test gives.
#pragma once

#include <vector>

#include "core/problem.hpp"
#include "device/device.hpp"

namespace ft {

// Each family's default, for those that apply.
std::vector<Config> family_defaults(const Problem& problem, const DeviceInfo& device,
                                    bool deterministic_only);

// For dense problems. Bytes and values are in memory order.
std::vector<std::byte> run_on_bytes(Device& device, const Problem& problem, const Config& config,
                                    const std::vector<std::byte>& input,
                                    const std::vector<double>& filter = {});
std::vector<double> run_on_values(Device& device, const Problem& problem, const Config& config,
                                  const std::vector<double>& input, const std::vector<double>& filter = {});

std::vector<std::byte> encode(DType dtype, const std::vector<double>& values);

}  // namespace ft
