#include "formats/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

// `read` is the text up to and including the character at which the parser stopped.
const char* remedy_for(std::string_view read) {
  constexpr std::string_view kBlanks = " \t\r\n";
  if (read.find_first_not_of(kBlanks) == std::string_view::npos) return "The file is empty: write it again.";
  const std::string_view before =
      read.substr(0, read.substr(0, read.size() - 1).find_last_not_of(kBlanks) + 1);
  switch (read.back()) {
    case '\'':
      return "Use double quotes, not single ones. From Python, write it with json.dump.";
    case '(':
      return "Write a list in square brackets, not round ones.";
    case '#':
      return "Begin a comment with //, not with #.";
    case '`':
      return "Remove the Markdown fence around the JSON.";
    case ']':
    case '}':
      if (before.ends_with(',')) return "Remove the comma before that closing bracket.";
      break;
    default:
      break;
  }
  return "Look there for a cut-off file, a missing or extra comma, or wrong quotes.";
}

// Builds the value as the parser reads it. Unlike the library's own builder, it refuses repeated keys, deep
// nesting and values that would not fit in memory, and its errors name a remedy.
class CheckedBuilder final : public nlohmann::json_sax<Json> {
 public:
  CheckedBuilder(std::string_view text, RepeatedKeys repeated, Json& root)
      : text_{text}, repeated_{repeated}, slot_{&root} {}

  bool null() override { return add(nullptr); }
  bool boolean(bool value) override { return add(value); }
  bool number_integer(number_integer_t value) override { return add(value); }
  bool number_unsigned(number_unsigned_t value) override { return add(value); }
  bool number_float(number_float_t value, const string_t& /*text*/) override { return add(value); }
  bool string(string_t& value) override { return add(value, 48); }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(std::size_t /*size*/) override { return enter(Json::value_t::object); }
  bool start_array(std::size_t /*size*/) override { return enter(Json::value_t::array); }
  bool end_object() override { return leave(); }
  bool end_array() override { return leave(); }

  bool key(string_t& key) override {
    Level& level = levels_.back();
    const auto [member, is_new] = level.value->get_ref<Json::object_t&>().try_emplace(key);
    if (!is_new && repeated_ == RepeatedKeys::refuse) {
      throw InputError{{.field = path() + key,
                        .value = "given twice",
                        .expected = "each key once",
                        .remedy = "Remove one of the two."}};
    }
    level.key = member->first;
    slot_ = &member->second;
    return true;
  }

  bool parse_error(std::size_t position, const std::string& /*token*/,
                   const Json::exception& error) override {
    refuse_foreign_word(std::min(position, text_.size()));
    const std::string_view message = error.what();
    throw InputError{{.field = "the text",
                      .value = fmt::format("not JSON ({})", message.substr(message.find("] ") + 2, 240)),
                      .expected = "complete JSON, saved as UTF-8",
                      .remedy = remedy_for(text_.substr(0, position))}};
  }

 private:
  // An object or a list that is still open.
  struct Level {
    Json* value;
    std::string_view key;  // the latest one, in an object
  };

  // Names words of other languages, such as Python's True and None. The parser stopped at `end`.
  void refuse_foreign_word(std::size_t end) const {
    const auto is_letter = [&](std::size_t at) {
      return std::isalpha(static_cast<unsigned char>(text_[at])) != 0;
    };
    std::size_t start = end;
    while (start > 0 && is_letter(start - 1)) --start;
    while (end > start && end < text_.size() && is_letter(end)) ++end;
    const std::string_view word = text_.substr(start, end - start);
    const std::string lower = lower_case(word);
    const bool is_flag = lower == "true" || lower == "false";
    const bool is_number = lower == "nan" || lower == "inf" || lower == "infinity";
    const bool is_null = lower == "none" || lower == "null" || lower == "nil";
    const std::string expected = is_flag ? lower : is_number ? "a finite number" : "null";
    if (!(is_flag || is_number || is_null) || word == expected) return;
    const auto line = 1 + std::count(text_.begin(), text_.begin() + start, '\n');
    const bool under_key = !levels_.empty() && !levels_.back().key.empty();
    throw InputError{
        {.field = under_key ? path().append(levels_.back().key) : "a value",
         .value = fmt::format("{}, on line {}", word, line),
         .expected = expected,
         .remedy = is_number
                       ? "JSON has no NaN or infinity."
                       : "JSON spells these true, false and null. From Python, write it with json.dump."}};
  }

  // Also adds up what the values take in memory: 64 MiB of "{}," would take 2 GiB.
  bool add(Json value, int heap_bytes = 0) {
    constexpr std::int64_t kMostBytes = 640 << 20;
    const bool in_list = !levels_.empty() && levels_.back().value->is_array();
    if (in_list) slot_ = &levels_.back().value->emplace_back();
    *slot_ = std::move(value);
    bytes_ += heap_bytes + (in_list ? 48 : 96);
    if (bytes_ <= kMostBytes) return true;
    throw InputError{{.field = "the text",
                      .value = "millions of small values",
                      .expected = "no more than fit in 640 MiB once read",
                      .remedy = "Split it into several files."}};
  }

  bool enter(Json::value_t type) {
    add(type, 64);
    levels_.push_back({slot_});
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

  // The path to the innermost object, such as "workloads[3].".
  [[nodiscard]] std::string path() const {
    std::string text;
    for (std::size_t i = 0; i + 1 < levels_.size(); ++i) {
      const Level& level = levels_[i];
      text += level.value->is_array() ? fmt::format("[{}]", level.value->size() - 1)
                                      : fmt::format("{}{}", i == 0 ? "" : ".", level.key);
    }
    return text.empty() ? text : text + ".";
  }

  std::string_view text_;
  RepeatedKeys repeated_;
  Json* slot_;  // where the latest value went, or where the next one goes after a key
  std::vector<Level> levels_;
  std::int64_t bytes_ = 0;
};

}  // namespace

Json parse_json(std::string_view text, RepeatedKeys repeated) try {
  // The parser would take a zero byte for the end, and drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw InputError{{.field = fmt::format("byte {}", zero + 1),
                      .value = "zero",
                      .expected = "JSON text, saved as UTF-8",
                      .remedy = "If the file is in UTF-16 (\"Unicode\"), save it again as UTF-8."}};
  }
  Json json;
  CheckedBuilder builder{text, repeated, json};
  Json::sax_parse(text, &builder, Json::input_format_t::json, /*strict=*/true, /*ignore_comments=*/true);
  return json;
} catch (const std::bad_alloc&) {
  // The parser's error message quotes the blank lines before the error, at eight bytes each.
  throw InputError{{.field = "the text",
                    .value = "not JSON that fits in the memory left",
                    .expected = "complete JSON of a smaller size",
                    .remedy = "Check that it is whole, or split it into several files."}};
}

std::string parse_string(std::string_view literal) { return parse_json(literal).get<std::string>(); }

std::optional<std::size_t> first_top_level_key(std::string_view text,
                                               std::span<const std::string_view> keys) {
  struct Stop {
    std::optional<std::size_t> index;
  };
  const auto look = [&](int depth, Json::parse_event_t event, const Json& key) {
    if (depth > kMaxNesting) throw Stop{};
    if (depth != 1 || event != Json::parse_event_t::key) return depth == 0;
    const auto found = std::find(keys.begin(), keys.end(), key.get_ref<const std::string&>());
    if (found != keys.end()) throw Stop{found - keys.begin()};
    return false;
  };
  try {
    std::ignore = Json::parse(text, look, /*allow_exceptions=*/false, /*ignore_comments=*/true);
  } catch (const Stop& stop) {
    return stop.index;
  }
  return {};
}

std::string one_line(const OrderedJson& value) {
  // With an indent of 0, the library starts a new line after each comma and bracket, and never in a string.
  std::string text = value.dump(0, ' ', false, OrderedJson::error_handler_t::replace);
  for (std::size_t at = 0; (at = text.find(",\n", at)) != std::string::npos;) text[++at] = ' ';
  std::erase(text, '\n');
  return text;
}

std::string members_line(const OrderedJson& object) {
  std::vector<std::string> members;
  for (const auto& [key, value] : object.items()) members.push_back(one_line(key) + ": " + one_line(value));
  return join(members, ", ");
}

double rounded(double value, int digits) {
  return std::isfinite(value) ? Json::parse(fmt::format("{:.{}g}", value, digits)).get<double>() : value;
}

}  // namespace ft
