#include "reports/columns.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace ft {

std::string columns(const std::vector<Row>& rows, std::string_view sides) {
  std::vector<std::size_t> widths(sides.size());
  for (const Row& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  std::string text;
  for (const Row& row : rows) {
    std::string line;
    for (std::size_t i = 0; i < row.size(); ++i) {
      line += sides[i] == 'r' ? fmt::format("{:>{}}  ", row[i], widths[i])
                              : fmt::format("{:<{}}  ", row[i], widths[i]);
    }
    text += line.substr(0, line.find_last_not_of(' ') + 1) + '\n';
  }
  return text;
}

std::string time_text(std::optional<double> microseconds) {
  return microseconds ? fmt::format("{:.{}f}", *microseconds, *microseconds < 10 ? 2 : 1) : "-";
}

std::string ratio_text(double ratio) { return fmt::format("{:.2f}x", ratio); }

}  // namespace ft
