#include "device/range.hpp"

#include <fmt/format.h>

namespace ft {

std::string range_name(std::string_view step, const Problem& problem, std::string_view config) {
  return fmt::format("{} {} {}{}{}", step, problem.class_label(), to_label(problem.shape()),
                     config.empty() ? "" : " ", config);
}

}  // namespace ft
