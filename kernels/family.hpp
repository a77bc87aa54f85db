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

class DefaultRule;

// Its functions are pure, and are called only for problems of its operators.
struct Family {
  std::string name;                    // unique among the families of one operator on one kind of device
  std::vector<std::string> operators;  // as Problem::op_name() gives them
  DeviceKind device = DeviceKind::cuda;
  std::vector<std::string> sources;  // of a CPU family: with what they include, these make the fingerprint
  bool stock = false;                // its default is the baseline, which is always measured
  bool deterministic = true;

  // Why it cannot run this problem in any configuration, if it cannot.
  std::function<std::optional<std::string>(const Problem&)> why_unsupported = [](const Problem&) {
    return std::nullopt;
  };
  // Must give its axes for unsupported problems too.
  std::function<Space(const Problem&, const DeviceInfo&)> space;
  // For a supported problem and a valid point of its space.
  std::function<Recipe(const Problem&, const Parameters&, const DeviceInfo&)> lower;
  // For a supported problem. Where it is false, the family is swept like any other, but another gives the
  // default. An operator's list of families sets it.
  std::function<bool(const Problem&)> default_if = [](const Problem&) { return true; };
  // Where there is one, it picks the default among the families that point to it.
  const DefaultRule* rule = nullptr;
};

// Begins the name of each family that comes from a user's file, so that no release's own can be taken for it.
inline constexpr std::string_view kUserPrefix = "user.";

inline bool is_users(const Config& config) { return config.family.starts_with(kUserPrefix); }

inline Family default_if(std::function<bool(const Problem&)> condition, Family family) {
  family.default_if = std::move(condition);
  return family;
}

}  // namespace ft
