// Small text helpers that several folders share.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ft {

// 32 hexadecimal digits that change with any byte. Stable across machines and releases.
std::string digest(std::string_view bytes);

std::string lower_case(std::string_view text);
std::string join(const std::vector<std::string>& parts, std::string_view separator);
std::vector<std::string> split(std::string_view text, char separator);

// The choice that `word` is a misspelling or the start of; empty where it is far from all of them.
std::string nearest_word(std::string_view word, const std::vector<std::string>& choices);

// Shell-style matching, in which * also matches a slash.
bool glob_matches(const std::string& pattern, const std::string& text);

// "3.2 GiB"
std::string bytes_text(double bytes);

}  // namespace ft
