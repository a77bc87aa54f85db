// The report: one HTML page that needs nothing beside it.
#pragma once

#include <string>
#include <string_view>

#include "reports/evidence.hpp"

namespace ft {

// The answer and the table are plain HTML. The scripts of page/ sort the table and draw the charts.
std::string to_page(const Evidence& evidence);

// What those scripts draw from: JSON that is safe inside a script element.
std::string chart_data(const Evidence& evidence);

// The text of those files of page/ whose names end so.
std::string page_files(std::string_view ending);

}  // namespace ft
