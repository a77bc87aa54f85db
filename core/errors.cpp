#include "core/errors.hpp"

#include <fmt/format.h>

#include <utility>

namespace ft {
namespace {

std::string sentence(const Complaint& c) {
  return fmt::format("{}{}{} is {}; expected {}.\n  {}", c.file, c.file.empty() ? "" : ": ", c.field, c.value,
                     c.expected, c.remedy);
}

}  // namespace

InputError::InputError(Complaint complaint)
    : std::runtime_error{sentence(complaint)}, complaint_{std::move(complaint)} {}

InputError InputError::under(const std::string& parent) const {
  Complaint complaint = complaint_;
  complaint.field = complaint.field.empty() ? parent : parent + "." + complaint.field;
  return InputError{complaint};
}

InputError InputError::in_file(const std::string& file) const {
  Complaint complaint = complaint_;
  complaint.file = file;
  if (complaint.field.empty()) complaint.field = "the top level";
  return InputError{complaint};
}

}  // namespace ft
