#include "core/config.hpp"

#include <fmt/format.h>

namespace ft {

std::string to_string(const Config& config) {
  std::string text = config.family;
  char separator = ':';
  for (const auto& [name, value] : config.parameters) {
    text += fmt::format("{}{}={}", separator, name, value);
    separator = ',';
  }
  return text;
}

}  // namespace ft
