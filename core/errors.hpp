// The ways firtune fails. Each type maps to one exit status and one C API status.
#pragma once

#include <functional>
#include <stdexcept>
#include <string>

namespace ft {

// Reads as "FILE: FIELD is VALUE; expected EXPECTED." with the remedy on the next line.
struct Complaint {
  std::string file;  // empty where the input came from no file
  std::string field;
  std::string value;
  std::string expected;
  std::string remedy;
};

// The user's file, flag or argument is at fault.
class InputError : public std::runtime_error {
 public:
  explicit InputError(Complaint complaint);

  // The same error, seen from the object that holds the field: "up" becomes "workloads[3].up".
  [[nodiscard]] InputError under(const std::string& parent) const;
  [[nodiscard]] InputError in_file(const std::string& file) const;

 private:
  Complaint complaint_;
};

// The device asked for is missing, or present but unusable.
class NoDevice : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class OutOfMemory : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A compile or a driver call failed.
class DeviceError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// Receives what is worth telling but stops nothing.
using Warn = std::function<void(const std::string&)>;

}  // namespace ft
