#include "tuner/watch.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "device/cpu/threads.hpp"

namespace ft {
namespace {

// For how long this process's threads have been ready to run but without a core, in all. 0 on a GPU, whose
// times that does not touch, and where Linux keeps no count.
double seconds_waited(const Device& device) {
  if (device.info().identity.kind != DeviceKind::cpu) return 0;
  double seconds = 0;
  for (const auto& thread : std::filesystem::directory_iterator{"/proc/self/task"}) {
    std::int64_t ran = 0;
    std::int64_t waited = 0;
    std::ifstream{thread.path() / "schedstat"} >> ran >> waited;
    seconds += 1e-9 * static_cast<double>(waited);
  }
  return seconds;
}

}  // namespace

Watch::Watch(Device& device) : device_{device}, waited_{seconds_waited(device)} {}

Conditions Watch::conditions() const {
  const double seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - start_}.count();
  // Each thread waits a little on being woken, and those beyond the cores wait for each other.
  const int threads = device_.info().processors;
  const double usual = 0.1 + 0.005 * threads + std::max(threads - available_threads(), 0);
  return device_.conditions().with({.busy = seconds_waited(device_) - waited_ > usual * seconds});
}

}  // namespace ft
