// Whether anything disturbs a timing: from when the watch is made until it is asked.
#pragma once

#include <chrono>

#include "device/device.hpp"

namespace ft {

class Watch {
 public:
  explicit Watch(Device& device);

  [[nodiscard]] Conditions conditions() const;

 private:
  Device& device_;
  double waited_;  // seconds
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace ft
