// Asks NVML whether a GPU is throttled or shared. Reads only.
#pragma once

#include <array>
#include <string>

#include "core/trial.hpp"

namespace ft {

class Monitor {
 public:
  using Uuid = std::array<unsigned char, 16>;

  // Under MIG, the bus id is the whole card's and the UUID the instance's.
  Monitor(const std::string& pci_bus_id, const Uuid& uuid, const std::string& nvml = "libnvidia-ml.so.1");

  // For a process that has a context on the GPU. `unknown` where NVML is missing or cannot say.
  [[nodiscard]] Conditions read() const;

 private:
  // nvml.h comes with neither the driver nor NVRTC, so its few declarations stand here.
  using Reasons = int(void* device, unsigned long long* reasons);
  using Processes = int(void* device, unsigned* count, void* details);

  void* card_ = nullptr;      // has the clocks
  void* instance_ = nullptr;  // has the processes; the card again, without MIG
  Reasons* reasons_ = nullptr;
  Processes* processes_ = nullptr;
};

}  // namespace ft
