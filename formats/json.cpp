#include "formats/json.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "core/text.hpp"

namespace ft {
namespace {

std::string shown(const Json& value) {
  constexpr std::size_t kLongest = 70;
  std::string text = value.dump(-1, ' ', true);
  return text.size() <= kLongest ? text : text.substr(0, kLongest) + "...";
}

// A first pass over the text, for what the parser that builds values lets through.
class Screen final : public nlohmann::json_sax<Json> {
 public:
  bool null() override { return count(0); }
  bool boolean(bool /*value*/) override { return count(0); }
  bool number_integer(number_integer_t /*value*/) override { return count(0); }
  bool number_unsigned(number_unsigned_t /*value*/) override { return count(0); }
  bool number_float(number_float_t /*value*/, const string_t& /*text*/) override { return count(0); }
  bool string(string_t& /*value*/) override { return count(48); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(); }
  bool start_array(std::size_t /*size*/) override { return enter(); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& key) override {
    Level& level = levels_.back();
    if (!level.keys.insert(key).second) {
      throw InputError{{.field = path() + key,
                        .value = "given twice",
                        .expected = "each key once",
                        .remedy = "Remove one of the two."}};
    }
    level.key = key;
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const Json::exception& error) override {
    const std::string_view message = error.what();
    throw InputError{{.field = "the text",
                      .value = fmt::format("not JSON ({})", message.substr(message.find("] ") + 2, 240)),
                      .expected = "complete JSON, saved as UTF-8",
                      .remedy = "Look there for a cut-off file, a missing or extra comma, or wrong quotes."}};
  }

 private:
  struct Level {
    std::set<std::string> keys;
    std::string key;
    int children = 0;
  };

  // Adds up what the values will take in memory: 64 MiB of "{}," would take 2 GiB.
  bool count(int own_bytes) {
    constexpr std::int64_t kMostBytes = 640 << 20;
    const bool under_key = !levels_.empty() && !levels_.back().keys.empty();
    if (!levels_.empty()) ++levels_.back().children;
    bytes_ += own_bytes + (under_key ? 96 : 48);
    if (bytes_ <= kMostBytes) return true;
    throw InputError{{.field = "the text",
                      .value = "millions of small values",
                      .expected = "no more than fit in 640 MiB once read",
                      .remedy = "Split it into several files."}};
  }

  bool enter() {
    count(64);
    levels_.emplace_back();
    if (levels_.size() <= kMaxNesting) return true;
    throw InputError{{.field = "the nesting",
                      .value = fmt::format("deeper than {} levels", kMaxNesting),
                      .expected = fmt::format("at most {}", kMaxNesting),
                      .remedy = "Check for brackets that are never closed."}};
  }

  bool leave() {
    levels_.pop_back();
    return true;
  }

  // Of the innermost object, with a dot after it.
  [[nodiscard]] std::string path() const {
    std::string text;
    for (std::size_t i = 0; i + 1 < levels_.size(); ++i) {
      const Level& level = levels_[i];
      text += level.keys.empty() ? fmt::format("[{}]", level.children - 1) : (i == 0 ? "" : ".") + level.key;
    }
    return text.empty() ? text : text + ".";
  }

  std::vector<Level> levels_;
  std::int64_t bytes_ = 0;
};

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

constexpr const char* kWholeNumber = "Write a whole number below 2^62, without quotes.";
constexpr const char* kPlainNumber = "Write a plain number, without quotes.";

}  // namespace

Json parse_json(std::string_view text) try {
  // The parser would take a zero byte for the end, and drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw InputError{{.field = fmt::format("byte {}", zero + 1),
                      .value = "zero",
                      .expected = "JSON text, saved as UTF-8",
                      .remedy = "If the file is in UTF-16 (\"Unicode\"), save it again as UTF-8."}};
  }
  Screen screen;
  Json::sax_parse(text, &screen, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return Json::parse(text, nullptr, /*allow_exceptions=*/true, /*ignore_comments=*/true);
} catch (const std::bad_alloc&) {
  // The parser's message about a fault spells out each blank line before it in eight bytes.
  throw InputError{{.field = "the text",
                    .value = "not JSON that fits in the memory left",
                    .expected = "complete JSON of a smaller size",
                    .remedy = "Check that it is whole, or split it into several files."}};
}

std::string one_line(const OrderedJson& value) {
  if (!value.is_structured()) return value.dump(-1, ' ', false, OrderedJson::error_handler_t::replace);
  std::vector<std::string> parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? one_line(item.key()) + ": " : "") + one_line(item.value()));
  }
  return value.is_object() ? "{" + join(parts, ", ") + "}" : "[" + join(parts, ", ") + "]";
}

double rounded(double value, int digits) {
  return std::isfinite(value) ? Json::parse(fmt::format("{:.{}g}", value, digits)).get<double>() : value;
}

Fields::Fields(const Json& object) : object_{object} {
  if (object.is_object()) return;
  throw InputError{{.value = shown(object),
                    .expected = "an object",
                    .remedy = "Write it as {\"key\": value, ...}; docs/files.md shows each file's form."}};
}

void Fields::allow_only(const std::vector<std::string>& keys) const {
  for (const auto& item : object_.items()) {
    if (std::find(keys.begin(), keys.end(), item.key()) != keys.end()) continue;
    throw InputError{{.field = item.key().substr(0, 64),
                      .value = fmt::format("{}, under an unknown key", shown(item.value())),
                      .expected = "one of " + join(keys, ", "),
                      .remedy = fmt::format("Did you mean \"{}\"?", nearest_word(item.key(), keys))}};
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
  refuse(key, "one of " + join(proper, ", "),
         has(key) ? fmt::format("Did you mean \"{}\"?", nearest_word(text(key), proper))
                  : fmt::format("Add \"{}\".", key));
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

void Fields::refuse(const std::string& key, std::string expected, std::string remedy) const {
  throw InputError{{.field = key,
                    .value = has(key) ? shown(object_[key]) : "missing",
                    .expected = std::move(expected),
                    .remedy = std::move(remedy)}};
}

}  // namespace ft
