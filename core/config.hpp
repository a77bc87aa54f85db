// A kernel family with a value for each of its tunables.
#pragma once

#include <functional>
#include <map>
#include <string>

namespace ft {

using Parameters = std::map<std::string, int, std::less<>>;

struct Config {
  std::string family;
  Parameters parameters;

  bool operator==(const Config&) const = default;
};

// "tiled:loop_x=4,tile_w=64", the form that --config reads.
std::string to_string(const Config& config);

}  // namespace ft
