#include "device/device.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

namespace ft {

std::string environment(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

void DeviceOptions::read_environment() {
  if (nvrtc.empty()) nvrtc = environment("FIRTUNE_NVRTC");
  if (cache_dir.empty()) cache_dir = environment("FIRTUNE_CACHE");
  if (!cache_dir.empty()) return;
  if (const std::filesystem::path xdg = environment("XDG_CACHE_HOME"); xdg.is_absolute()) {
    cache_dir = xdg / "firtune";
  } else if (const std::filesystem::path home = environment("HOME"); !home.empty()) {
    cache_dir = home / ".cache" / "firtune";
  }
}

Plan::Plan(const Recipe& recipe) : workspace_bytes_{recipe.workspace_bytes}, label_{recipe.label} {
  for (const Launch& launch : recipe.launches) {
    if (launch.arguments.size() <= kMaxBindings) continue;
    throw DeviceError{fmt::format("a launch of \"{}\" binds {} pointers, and at most {} are allowed", label_,
                                  launch.arguments.size(), kMaxBindings)};
  }
}

int DeviceInfo::capability() const {
  const std::string& name = identity.architecture;
  return name.starts_with("sm_")
             ? static_cast<int>(std::clamp(std::strtol(name.c_str() + 3, nullptr, 10), 0L, 9999L))
             : 0;
}

}  // namespace ft
