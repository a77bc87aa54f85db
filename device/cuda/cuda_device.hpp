// NVIDIA GPUs as devices. The driver and NVRTC are opened when first needed.
#pragma once

#include <memory>
#include <string>

#include "device/device.hpp"

namespace ft {

// 0 on a machine without one. Throws NoDevice where one is present but unusable.
int cuda_device_count();

// Throws NoDevice.
std::unique_ptr<Device> open_cuda_device(int ordinal, DeviceOptions options);

// Throws NoDevice for a GPU that has no NVRTC, and so can run only what its cache holds.
void require_compiler(const Device& device);

// For `firtune info`: "CUDA 13.0", and the version and path of the NVRTC that `ordinal` would get. Where
// there is no GPU, they say what is installed all the same.
std::string describe_cuda_driver();
std::string describe_nvrtc(int ordinal, const DeviceOptions& options);

}  // namespace ft
