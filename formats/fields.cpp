#include "formats/fields.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/text.hpp"

namespace ft {
namespace {

std::string shortened(const Json& value) {
  constexpr std::size_t kLongest = 70;
  std::string text = value.dump(-1, ' ', true, Json::error_handler_t::replace);
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

// Takes 2.0 too, as a program that keeps every number in floating point writes it.
std::optional<std::int64_t> as_integer(const Json& value) {
  if (!value.is_number()) return {};
  const double number = value.get<double>();
  if (value.is_number_float() ? number != std::floor(number) || std::abs(number) > 0x1p53
                              : std::abs(number) > 0x1p62) {
    return {};
  }
  return value.get<std::int64_t>();
}

std::string letters_and_digits(std::string_view text) {
  std::string result = lower_case(text);
  std::erase_if(result, [](unsigned char letter) { return letter < 128 && std::isalnum(letter) == 0; });
  return result;
}

std::string suggestion(std::string_view word, const std::vector<std::string>& choices,
                       const char* otherwise) {
  const std::string nearest = nearest_word(word, choices);
  return nearest.empty() ? otherwise : fmt::format("Did you mean \"{}\"?", nearest);
}

constexpr const char* kWholeNumber = "Write a whole number below 2^62, without quotes.";
constexpr const char* kPlainNumber = "Write a plain number, without quotes.";

}  // namespace

Fields::Fields(const Json& object) : object_{object} {
  if (object.is_object()) return;
  throw InputError{
      {.value = shortened(object),
       .expected = "an object",
       .remedy = "Write it as {\"key\": value, ...}; docs/reference/files.md shows each file's form."}};
}

void Fields::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& item : object_.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
    throw InputError{
        {.field = item.key().substr(0, 64),
         .value = fmt::format("{}, under an unknown key", shortened(item.value())),
         .expected = "one of " + join(keys, ", "),
         .remedy =
             suggestion(item.key(), keys, "Remove it, or use one of those. A note can go in a // comment.")}};
  }
}

void Fields::check_version(int newest) const {
  const std::int64_t version = integer("version");
  if (version > newest) {
    refuse("version", fmt::format("at most {}", newest),
           "A newer firtune wrote this file: upgrade to read it.");
  }
  if (version < 1) refuse("version", "1 or more", fmt::format("Use {}.", newest));
}

bool Fields::has(const std::string& key) const {
  const auto found = object_.find(key);
  return found != object_.end() && !found->is_null();
}

std::vector<std::string> Fields::keys() const {
  std::vector<std::string> result;
  for (const auto& item : object_.items()) result.push_back(item.key());
  return result;
}

const Json& Fields::at(const std::string& key, const char* expected) const {
  if (!has(key)) refuse(key, expected, fmt::format("Add \"{}\".", key));
  return object_[key];
}

std::string Fields::text(const std::string& key, const std::optional<std::string>& fallback) const {
  if (fallback && !has(key)) return *fallback;
  const Json& value = at(key, "a string");
  if (!value.is_string()) refuse(key, "a string", "Put it in double quotes.");
  return value.get<std::string>();
}

bool Fields::flag(const std::string& key) const {
  if (!has(key)) return false;
  if (!object_[key].is_boolean()) refuse(key, "true or false", "Write it in lower case, without quotes.");
  return object_[key].get<bool>();
}

std::int64_t Fields::integer(const std::string& key, std::optional<std::int64_t> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const auto value = as_integer(at(key, "an integer"));
  if (!value) refuse(key, "an integer", kWholeNumber);
  return *value;
}

double Fields::number(const std::string& key, std::optional<double> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const Json& value = at(key, "a number");
  if (!value.is_number()) refuse(key, "a number", kPlainNumber);
  return value.get<double>();
}

std::optional<double> Fields::optional_number(const std::string& key) const {
  return has(key) ? std::optional{number(key)} : std::nullopt;
}

std::vector<std::int64_t> Fields::integers(const std::string& key) const {
  std::vector<std::int64_t> result;
  const Json& list = at(key, "a list of integers");
  for (const Json& item : list) {
    const auto value = as_integer(item);
    if (!value || list.is_object()) refuse(key, "integers", kWholeNumber);
    result.push_back(*value);
  }
  return result;
}

std::vector<double> Fields::numbers(const std::string& key) const {
  std::vector<double> result;
  const Json& list = at(key, "a list of numbers");
  for (const Json& item : list) {
    if (!item.is_number() || list.is_object()) refuse(key, "a flat list of numbers", kPlainNumber);
    result.push_back(item.get<double>());
  }
  return result;
}

int Fields::choice(const std::string& key, const std::vector<std::string>& names,
                   std::optional<int> fallback) const {
  if (fallback && !has(key)) return *fallback;
  const std::string typed = has(key) ? letters_and_digits(text(key)) : "";
  std::vector<std::string> proper;
  for (const std::string& entry : names) {
    const std::vector<std::string> spellings = split(entry, ' ');
    for (const std::string& spelling : spellings) {
      if (letters_and_digits(spelling) == typed) return static_cast<int>(proper.size());
    }
    proper.push_back(spellings.front());
  }
  refuse(
      key, "one of " + join(proper, ", "),
      has(key) ? suggestion(text(key), proper, "No other is supported.") : fmt::format("Add \"{}\".", key));
}

void Fields::object(const std::string& key, const std::function<void(const Fields&)>& read) const {
  const Json& value = at(key, "an object");
  try {
    read(Fields{value});
  } catch (const InputError& error) {
    throw error.under(key);
  }
}

std::size_t Fields::list_size(const std::string& key) const {
  const Json& list = at(key, "a list");
  if (!list.is_array()) refuse(key, "a list", "Put the entries in square brackets.");
  return list.size();
}

void Fields::each(const std::string& key, const std::function<void(const Fields&)>& read) const {
  const std::size_t size = list_size(key);
  for (std::size_t index = 0; index < size; ++index) {
    try {
      read(Fields{object_[key][index]});
    } catch (const InputError& error) {
      throw error.under(fmt::format("{}[{}]", key, index));
    }
  }
}

std::string Fields::shown(const std::string& key) const {
  return has(key) ? shortened(object_[key]) : "missing";
}

void Fields::refuse(const std::string& key, std::string expected, std::string remedy) const {
  throw InputError{
      {.field = key, .value = shown(key), .expected = std::move(expected), .remedy = std::move(remedy)}};
}

}  // namespace ft
