// A family: one way to compute an operator on one kind of device.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "device/device.hpp"
#include "kernels/space.hpp"

namespace ft {

// Its functions are pure, and each is called only for problems that those before it accept.
struct Family {
  std::string name;  // unique among the families that serve one problem on one kind of device
  DeviceKind device = DeviceKind::cuda;
  std::vector<std::string> sources;  // with what they include, these make the fingerprint
  bool stock = false;                // its default is the customary way, which is always measured
  bool deterministic = true;

  std::function<bool(const Problem&)> serves;  // whether the operator is its own
  std::function<std::optional<std::string>(const Problem&)> refusal = [](const Problem&) {
    return std::nullopt;
  };
  // Where false, it is swept like any other, but a later family gives the default.
  std::function<bool(const Problem&)> suits = [](const Problem&) { return true; };
  // Must give its axes for any problem that it serves, refused or not.
  std::function<Space(const Problem&, const DeviceInfo&)> space;
  std::function<Recipe(const Problem&, const Parameters&, const DeviceInfo&)> lower;
};

}  // namespace ft
