// Asks NVML whether a GPU is throttled or shared. Reads only, and reports nothing where NVML is missing.
#pragma once

#include <string>

#include "core/trial.hpp"

namespace ft {

class Monitor {
 public:
  explicit Monitor(const std::string& pci_bus_id);

  [[nodiscard]] Conditions read() const;

 private:
  // nvml.h comes with neither the driver nor NVRTC, so its few declarations stand here.
  void* device_ = nullptr;
  int (*throttle_reasons_)(void* device, unsigned long long* reasons) = nullptr;
  int (*processes_)(void* device, unsigned* count, void* details) = nullptr;
};

}  // namespace ft
