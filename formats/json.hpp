// JSON text, read and written.
#pragma once

#include <nlohmann/json_fwd.hpp>

#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace ft {

using Json = nlohmann::json;
using OrderedJson = nlohmann::ordered_json;  // for writing: keeps the order of keys

inline constexpr int kMaxNesting = 32;

enum class RepeatedKeys { refuse, keep_last };

// Accepts comments and a byte-order mark. Throws InputError for bad syntax, for nesting past kMaxNesting, and
// for so many values that they would not fit under a memory cap of 1 GiB.
Json parse_json(std::string_view text, RepeatedKeys repeated = RepeatedKeys::refuse);

// The value of a string literal, given with its quotes.
std::string parse_string(std::string_view literal);

// The index in `keys` of the first key of the outermost object that is among them. What follows that key may
// be damaged or missing.
std::optional<std::size_t> first_top_level_key(std::string_view text, std::span<const std::string_view> keys);

// On one line, with a space after each colon and comma.
std::string one_line(const OrderedJson& value);

// The members of an object in that form, without braces, for an object that spans several lines.
std::string members_line(const OrderedJson& object);

// `value` to `digits` significant digits, so that files show no more than was measured.
double rounded(double value, int digits);

}  // namespace ft
