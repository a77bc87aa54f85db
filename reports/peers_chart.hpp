// firtune beside its peers and the copy floor, as one small SVG image.
#pragma once

#include <string>

#include "reports/data.hpp"

namespace ft {

// A bar for each suite and contender in the results of `python -m firtune.peers`; without any, an
// InputError. The image has no script, and has its own background, so it is legible on any page.
std::string to_peers_chart(const ReportData& report);

}  // namespace ft
