// The report: one HTML page that needs nothing beside it.
#pragma once

#include <string>
#include <string_view>

#include "reports/data.hpp"

namespace ft {

// The headline figures and the table are plain HTML. The scripts of page/ sort the table and draw the charts.
std::string to_page(const ReportData& report);

// What those scripts draw from: JSON that is safe inside a script element.
std::string chart_data(const ReportData& report);

// The joined text of the files in page/ whose names have this ending.
std::string page_files(std::string_view ending);

}  // namespace ft
