#include "formats/json.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

// `read` is the text up to and with the character at which the parser stopped.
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

// A first pass over the text, for what the parser that builds values lets through.
class Screen final : public nlohmann::json_sax<Json> {
 public:
  explicit Screen(std::string_view text) : text_{text} {}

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
  struct Level {
    std::set<std::string> keys;
    std::string key;
    int children = 0;
  };

  // For True, None and the like, of which the parser has read up to `end`.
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
        {.field = under_key ? path() + levels_.back().key : "a value",
         .value = fmt::format("{}, on line {}", word, line),
         .expected = expected,
         .remedy = is_number
                       ? "JSON has no NaN or infinity."
                       : "JSON spells these true, false and null. From Python, write it with json.dump."}};
  }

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

  std::string_view text_;
  std::vector<Level> levels_;
  std::int64_t bytes_ = 0;
};

}  // namespace

Json parse_json(std::string_view text) try {
  // The parser would take a zero byte for the end, and drop what follows.
  if (const std::size_t zero = text.find('\0'); zero != std::string_view::npos) {
    throw InputError{{.field = fmt::format("byte {}", zero + 1),
                      .value = "zero",
                      .expected = "JSON text, saved as UTF-8",
                      .remedy = "If the file is in UTF-16 (\"Unicode\"), save it again as UTF-8."}};
  }
  Screen screen{text};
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

}  // namespace ft
