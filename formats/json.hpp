// JSON text, read and written.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <string>
#include <string_view>

namespace ft {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;  // for writing: keeps the order of keys

inline constexpr int kMaxNesting = 32;

// Takes comments and a byte-order mark. Refuses repeated keys, nesting past kMaxNesting, and so many values
// that they would not fit under a memory cap of 1 GiB.
Json parse_json(std::string_view text);

// On one line, with a space after each colon and comma.
std::string one_line(const OrderedJson& value);

// `value` to `digits` significant digits, so that files show no more than was measured.
double rounded(double value, int digits);

}  // namespace ft
