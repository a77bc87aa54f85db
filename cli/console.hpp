// Results go to standard output; messages and progress go to standard error.
#pragma once

#include <chrono>
#include <string>

namespace ft {

// Called first. A stream that is full, closed or no longer read then stops no work.
void guard_streams();

void print(const std::string& text);
// "firtune: MESSAGE"
void tell(const std::string& message);

// Called last. Whether all of standard output was written; if not, says why, unless its reader just left.
bool output_arrived();

// A bar with the time left, where standard error is a terminal. `print` and `tell` clear it first.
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

}  // namespace ft
