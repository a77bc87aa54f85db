#include "formats/json_edit.hpp"

#include <algorithm>

#include "formats/json.hpp"

namespace ft {
namespace {

constexpr std::size_t kNowhere = std::string_view::npos;

// Steps over the parts of valid text. Each method returns what it stepped over.
class Cursor {
 public:
  explicit Cursor(std::string_view text) : text_{text} {}

  [[nodiscard]] std::size_t position() const { return at_; }
  [[nodiscard]] bool at_end() const { return at_ == text_.size(); }
  [[nodiscard]] bool at(std::string_view start) const { return text_.substr(at_).starts_with(start); }

  // A whole comment or string, or else one character.
  std::string_view token() {
    if (at("//")) return up_to(text_.find_first_of("\r\n", at_));
    if (at("/*")) return up_to(text_.find("*/", at_ + 2) + 2);
    std::size_t last = at_;
    if (at("\"")) {
      while (text_[++last] != '"') last += text_[last] == '\\' ? 1 : 0;
    }
    return up_to(last + 1);
  }

  // Blanks and comments.
  std::string_view space(std::string_view blanks = " \t\r\n") {
    const std::size_t start = at_;
    while (!at_end() && (at("/") || blanks.find(text_[at_]) != kNowhere)) token();
    return text_.substr(start, at_ - start);
  }

  // Blanks and comments that end a line; nothing where more follows on it.
  std::string_view rest_of_line() {
    const std::size_t start = at_;
    const std::string_view rest = space(" \t");
    if (at("\r") || at("\n")) return rest;
    at_ = start;
    return {};
  }

  std::string_view value() {
    if (!at("{") && !at("[") && !at("\"")) return up_to(text_.find_first_of(" \t\r\n/,]}", at_));
    const std::size_t start = at_;
    int depth = 0;
    do {
      const char first = token().front();
      depth += first == '{' || first == '[' ? 1 : first == '}' || first == ']' ? -1 : 0;
    } while (depth > 0);
    return text_.substr(start, at_ - start);
  }

  // Goes to the value of `key` in the first object. If it has none, goes to the end of its last value.
  bool find_member(std::string_view key) {
    while (token() != "{") continue;
    for (;;) {
      space();
      const bool found = parse_string(token()) == key;
      space();
      token();  // the colon
      space();
      if (found) return true;
      value();
      Cursor next = *this;
      next.space();
      if (next.token() == "}") return false;
      *this = next;
    }
  }

 private:
  std::string_view up_to(std::size_t end) {
    const std::string_view passed = text_.substr(at_, end - at_);
    at_ += passed.size();
    return passed;
  }

  std::string_view text_;
  std::size_t at_ = 0;
};

bool ends_in_line_comment(std::string_view text) {
  std::string_view last;
  for (Cursor cursor{text}; !cursor.at_end();) last = cursor.token();
  return last.starts_with("//");
}

}  // namespace

JsonList::JsonList(std::string_view object, std::string_view key) {
  Cursor cursor{object};
  cursor.find_member(key);
  cursor.token();
  head_ = object.substr(0, cursor.position());
  after_head_ = cursor.rest_of_line();
  for (;;) {
    const std::string_view before = cursor.space();
    if (cursor.at("]")) {
      tail_.append(before).append(object.substr(cursor.position()));
      return;
    }
    JsonItem& item = items.emplace_back(JsonItem{std::string{before}, std::string{cursor.value()}});
    Cursor next = cursor;
    if (const std::string_view gap = next.space(); next.token() == ",") {
      item.before_comma = gap;
      cursor = next;
    }
    item.after = cursor.rest_of_line();
  }
}

void JsonList::keep_comments_of(const JsonItem& item) {
  kept_ += comments_in(item.before + item.value + item.before_comma + item.after, "    ");
}

std::string JsonList::text() const {
  std::string text = head_ + after_head_;
  std::string_view line_end = after_head_;
  // After items have moved, the piece that follows a // comment may not start a new line of its own.
  const auto add = [&](const std::string& piece) {
    if (ends_in_line_comment(line_end) && piece.find_first_of("\r\n") != 0) text += '\n';
    text += piece;
    line_end = {};
  };
  for (const JsonItem& item : items) {
    add(item.before + item.value + item.before_comma + (&item == &items.back() ? "" : ",") + item.after);
    line_end = item.after;
  }
  if (!kept_.empty()) {
    line_end = std::string_view{kept_}.substr(0, kept_.rfind('\n'));
    text.append("\n    ").append(line_end);
  }
  add(tail_);
  return text;
}

void set_member(std::string& object, std::string_view key, std::string_view value) {
  Cursor cursor{object};
  const bool found = cursor.find_member(key);
  const std::size_t start = cursor.position();
  if (found) {
    object.replace(start, cursor.value().size(), value);
  } else {
    object.insert(start, std::string{", \""}.append(key).append("\": ").append(value));
  }
}

void rename_keys(std::string& text, std::string_view from, const std::string& to) {
  std::string renamed;
  for (Cursor cursor{text}; !cursor.at_end();) {
    const std::string_view token = cursor.token();
    const std::string_view gap = cursor.space();
    const bool matches = token.starts_with('"') && cursor.at(":") && parse_string(token) == from;
    renamed.append(matches ? '"' + to + '"' : std::string{token}).append(gap);
  }
  text = std::move(renamed);
}

std::string comments_in(std::string_view text, std::string_view indent) {
  std::string comments;
  for (Cursor cursor{text}; !cursor.at_end();) {
    if (const std::string_view token = cursor.token(); token.starts_with('/'))
      comments.append(token).append("\n").append(indent);
  }
  return comments;
}

std::string with_line_ends_of(std::string_view model, std::string text) {
  if (!model.substr(0, model.find('\n') + 1).ends_with("\r\n")) return text;
  std::string result;
  for (const char letter : text) {
    if (letter == '\n' && !result.ends_with('\r')) result += '\r';
    result += letter;
  }
  return result;
}

}  // namespace ft
