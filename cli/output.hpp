// What commands write. Results go to standard output or a file; messages and progress go to standard error.
#pragma once

#include <chrono>
#include <string>
#include <string_view>
#include <vector>

#include "formats/file_kind.hpp"

namespace ft {

// Call it first. Afterwards, a standard stream that is full, closed or no longer read does not end the
// program.
void guard_streams();

void print(const std::string& text);
// "firtune: MESSAGE"
void print_message(const std::string& message);

// Call it last. Whether all of standard output was written; if not, says why, unless the pipe was closed.
bool output_arrived();

// A bar with the time left, where standard error is a terminal. `print` and `print_message` clear it first.
class Progress {
 public:
  Progress() = default;
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void show(const std::string& label, double fraction);

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  Clock::time_point shown_;
};

// Refuses a path that cannot be written, holds a file of another kind, or is one of `others`, the command's
// other files.
void check_output(const std::string& path, const std::string& flag, FileKind kind,
                  const std::vector<std::string>& others);

// Replaces a file, and adds to a stream such as /dev/stdout.
void write_output(const std::string& path, std::string_view text);

}  // namespace ft
