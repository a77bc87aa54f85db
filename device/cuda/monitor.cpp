#include "device/cuda/monitor.hpp"

#include <fmt/format.h>

#include "device/cuda/library.hpp"

namespace ft {
namespace {

constexpr int kSuccess = 0;
constexpr int kInsufficientSize = 7;

std::string text_of(const Monitor::Uuid& uuid) {
  std::string text;
  for (const unsigned char byte : uuid) text += fmt::format("{:02x}", byte);
  for (const std::size_t at : {20, 16, 12, 8}) text.insert(at, "-");
  return text;
}

}  // namespace

Monitor::Monitor(const std::string& pci_bus_id, const Uuid& uuid, const std::string& nvml) {
  const Library library{nvml};
  if (!library || library.function<int()>("nvmlInit_v2")() != kSuccess) return;
  reasons_ = library.function_if_any<Reasons>("nvmlDeviceGetCurrentClocksEventReasons");
  if (reasons_ == nullptr) reasons_ = library.function<Reasons>("nvmlDeviceGetCurrentClocksThrottleReasons");
  processes_ = library.function<Processes>("nvmlDeviceGetComputeRunningProcesses_v3");
  const auto handle = [&](const char* function, const std::string& name) {
    void* device = nullptr;
    const int result = library.function<int(const char*, void**)>(function)(name.c_str(), &device);
    return result == kSuccess ? device : nullptr;
  };
  card_ = handle("nvmlDeviceGetHandleByPciBusId_v2", pci_bus_id);
  instance_ = handle("nvmlDeviceGetHandleByUUID", "GPU-" + text_of(uuid));
  if (instance_ == nullptr) instance_ = handle("nvmlDeviceGetHandleByUUID", "MIG-" + text_of(uuid));
}

Conditions Monitor::read() const {
  // The power cap, and the hardware, thermal and power-brake slowdowns; not idling or a user's clock setting.
  constexpr unsigned long long kPowerCap = 0x4;
  constexpr unsigned long long kSlowdowns = kPowerCap | 0x8 | 0x20 | 0x40 | 0x80;
  Conditions conditions;
  unsigned long long reasons = 0;
  const bool knows_clocks = card_ != nullptr && reasons_(card_, &reasons) == kSuccess;
  conditions.throttled = knows_clocks && (reasons & kSlowdowns) != 0;
  conditions.power_capped = knows_clocks && (reasons & kSlowdowns) == kPowerCap;
  // Given no room for details, NVML reports how many there are. One is this process, so it succeeds only
  // where it sees none at all, as in some containers.
  unsigned count = 0;
  const bool knows_others =
      instance_ != nullptr && processes_(instance_, &count, nullptr) == kInsufficientSize;
  if (knows_others) conditions.other_processes = static_cast<int>(count) - 1;
  conditions.unknown = !knows_clocks || !knows_others;
  return conditions;
}

}  // namespace ft
