#include "device/cuda/monitor.hpp"

#include <type_traits>

#include "device/cuda/library.hpp"

namespace ft {

Monitor::Monitor(const std::string& pci_bus_id) {
  const Library nvml{"libnvidia-ml.so.1"};
  if (!nvml || nvml.function<int()>("nvmlInit_v2")() != 0) return;
  throttle_reasons_ = nvml.function<std::remove_pointer_t<decltype(throttle_reasons_)>>(
      "nvmlDeviceGetCurrentClocksThrottleReasons");
  processes_ =
      nvml.function<std::remove_pointer_t<decltype(processes_)>>("nvmlDeviceGetComputeRunningProcesses_v3");
  nvml.function<int(const char*, void**)>("nvmlDeviceGetHandleByPciBusId_v2")(pci_bus_id.c_str(), &device_);
}

Conditions Monitor::read() const {
  if (device_ == nullptr) return {};
  // The power cap, and the hardware, thermal and power-brake slowdowns; not idling or a user's clock setting.
  constexpr unsigned long long kSlowdowns = 0x4 | 0x8 | 0x20 | 0x40 | 0x80;
  unsigned long long reasons = 0;
  throttle_reasons_(device_, &reasons);
  // Given no room for details, NVML reports how many there are. One of them is this process.
  unsigned count = 0;
  processes_(device_, &count, nullptr);
  return {.throttled = (reasons & kSlowdowns) != 0,
          .other_processes = count > 1 ? static_cast<int>(count - 1) : 0};
}

}  // namespace ft
