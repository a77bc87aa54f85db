// What ran, and where: the two keys of a measurement, besides its problem.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

namespace ft {

using Parameters = std::map<std::string, int, std::less<>>;

// A kernel family with a value for each of its tunables.
struct Config {
  std::string family;
  Parameters parameters;

  bool operator==(const Config&) const = default;
};

// "tiled:loop_x=4,tile_w=64", the form that --config reads.
std::string to_string(const Config& config);

enum class DeviceKind { cpu, cuda };

constexpr std::string_view name_of(DeviceKind kind) { return kind == DeviceKind::cpu ? "cpu" : "cuda"; }

struct DeviceIdentity {
  DeviceKind kind = DeviceKind::cpu;
  std::string name;          // "NVIDIA H100 80GB HBM3"
  std::string architecture;  // "sm_90", "x86_64-avx2"
  std::string toolchain;     // "nvrtc 13.0"

  // Whether the hardware is the same, whatever compiled the kernels.
  [[nodiscard]] bool same_model(const DeviceIdentity& other) const {
    return kind == other.kind && name == other.name && architecture == other.architecture;
  }

  bool operator==(const DeviceIdentity&) const = default;
};

}  // namespace ft
