// Edits JSON text in place, so that its comments, layout and spellings stay: the JSON library drops them. All
// text given here has passed parse_json.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace ft {

// An element of a list, with the blanks and comments that belong to it.
struct JsonItem {
  std::string before;
  std::string value;
  std::string before_comma;
  std::string after;  // the rest of its last line
};

// The text of an object, split into the items of one of its lists and the text around them.
class JsonList {
 public:
  // `object` has a list under `key`.
  JsonList(std::string_view object, std::string_view key);

  // Puts the comments of an item that is left out at the end of the list.
  void keep_comments_of(const JsonItem& item);
  // The object, with the items as they are now.
  [[nodiscard]] std::string text() const;

  std::vector<JsonItem> items;

 private:
  std::string head_;        // up to the opening bracket
  std::string after_head_;  // the rest of that line
  std::string kept_;
  std::string tail_;
};

// Gives `key` this value. Where `object`, which is not empty, lacks the key, it becomes the last.
void set_member(std::string& object, std::string_view key, std::string_view value);

// Renames the key in every object of `text`, at any depth.
void rename_keys(std::string& text, std::string_view from, const std::string& to);

// Each comment in `text`, followed by a new line and `indent`.
std::string comments_in(std::string_view text, std::string_view indent);

// `text` with CRLF line ends, if the first line of `model` has one; otherwise unchanged.
std::string with_line_ends_of(std::string_view model, std::string text);

}  // namespace ft
