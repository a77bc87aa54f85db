// Users' text, made to stay text.
#pragma once

#include <string>
#include <string_view>

namespace ft {

// On one line, with no control character to steer a terminal.
std::string plain_text(std::string_view text);
// For HTML and XML, between tags or in a quoted attribute.
std::string markup_text(std::string_view text);
// A code span, in which nothing is a link, a mention or a tag. `in_table` escapes the bar too.
std::string markdown_code(std::string_view text, bool in_table);

}  // namespace ft
