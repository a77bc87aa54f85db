// Reading JSON that a person wrote: every refusal names the field, its value and a remedy.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "core/errors.hpp"
#include "formats/json.hpp"

namespace ft {

// The fields of one JSON object. Errors name the key alone; callers add the path as they pass through.
class Fields {
 public:
  explicit Fields(const Json& object);

  // Refuses any other key, and suggests one of these that is close to it.
  void allow_only(const std::vector<std::string>& keys) const;
  // Refuses a file whose "version" is newer than `newest`.
  void check_version(int newest) const;

  [[nodiscard]] bool has(const std::string& key) const;
  [[nodiscard]] std::vector<std::string> keys() const;

  // Without a fallback, the key is required.
  [[nodiscard]] std::string text(const std::string& key,
                                 const std::optional<std::string>& fallback = {}) const;
  [[nodiscard]] bool flag(const std::string& key) const;
  [[nodiscard]] std::int64_t integer(const std::string& key, std::optional<std::int64_t> fallback = {}) const;
  [[nodiscard]] double number(const std::string& key, std::optional<double> fallback = {}) const;
  [[nodiscard]] std::optional<double> optional_number(const std::string& key) const;

  // A bare number reads as a list of one.
  [[nodiscard]] std::vector<std::int64_t> integers(const std::string& key) const;
  [[nodiscard]] std::vector<double> numbers(const std::string& key) const;

  // The index of the entry of `names` that the value spells, ignoring letter case and punctuation.
  // An entry lists its spellings with the proper one first: "float16 fp16 half".
  [[nodiscard]] int choice(const std::string& key, const std::vector<std::string>& names,
                           std::optional<int> fallback = {}) const;

  void object(const std::string& key, const std::function<void(const Fields&)>& read) const;
  [[nodiscard]] std::size_t list_size(const std::string& key) const;
  void each(const std::string& key, const std::function<void(const Fields&)>& read) const;

  // The value as a message shows it.
  [[nodiscard]] std::string shown(const std::string& key) const;
  [[noreturn]] void refuse(const std::string& key, std::string expected, std::string remedy) const;

 private:
  [[nodiscard]] const Json& at(const std::string& key, const char* expected) const;

  const Json& object_;
};

}  // namespace ft
