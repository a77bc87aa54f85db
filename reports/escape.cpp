#include "reports/escape.hpp"

#include <algorithm>

#include "core/text.hpp"

namespace ft {

std::string plain_text(std::string_view text) {
  std::string result{text};
  std::replace_if(
      result.begin(), result.end(), [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  return result;
}

std::string markup_text(std::string_view text) {
  std::string plain = plain_text(text);
  // XML forbids these two code points.
  for (const std::string_view banned : {"\uFFFE", "\uFFFF"}) {
    for (std::size_t at = 0; (at = plain.find(banned, at)) != std::string::npos;)
      plain.replace(at, 3, "\uFFFD");
  }
  std::string result;
  for (const char letter : plain) {
    const bool special = std::string_view{"<>&\"'"}.find(letter) != std::string_view::npos;
    result += special ? "&#" + std::to_string(letter) + ";" : std::string{letter};
  }
  return result;
}

std::string markdown_code(std::string_view text, bool in_table) {
  if (text.empty()) return {};
  const std::string inside = in_table ? join(split(plain_text(text), '|'), "\\|") : plain_text(text);
  std::string fence = "`";
  while (inside.find(fence) != std::string::npos) fence += '`';
  const std::string pad = fence.size() > 1 ? " " : "";
  return fence + pad + inside + pad + fence;
}

}  // namespace ft
