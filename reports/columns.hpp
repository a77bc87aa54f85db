// Text in aligned columns, for a terminal.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ft {

using Row = std::vector<std::string>;

// `sides` has a letter per column: l or r. Each line ends with a newline.
std::string columns(const std::vector<Row>& rows, std::string_view sides);

// "181.0", "5.21"; "-" for none.
std::string time_text(std::optional<double> microseconds);
// "1.05x"
std::string ratio_text(double ratio);

}  // namespace ft
