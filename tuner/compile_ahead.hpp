// Compiles kernels into the cache on every core, while the device measures others.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <unordered_set>
#include <vector>

#include "device/device.hpp"

namespace ft {

class CompileAhead {
 public:
  explicit CompileAhead(Device& device) : device_{device} {}

  // Queues the recipe's kernels; `urgent` ones go first. Failures are left for loading to report.
  void add(const Recipe& recipe, bool urgent = false);

 private:
  void work(const std::stop_token& stop);

  Device& device_;
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<GpuKernel> queue_;
  std::unordered_set<std::string> seen_;
  std::vector<std::jthread> workers_;  // last, so that they stop first
};

}  // namespace ft
