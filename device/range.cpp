#include "device/range.hpp"

#include <fmt/format.h>

namespace ft {

std::string range_name(std::string_view step, const Problem& problem, std::string_view config) {
  const Shape& shape = problem.shape();
  return fmt::format("{} {} {}x{}x{}x{}{}{}", step, problem.class_label(), shape[0], shape[1], shape[2],
                     shape[3], config.empty() ? "" : " ", config);
}

}  // namespace ft
