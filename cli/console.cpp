#include "cli/console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdio>

namespace ft {
namespace {

bool on_terminal() {
  static const bool answer = isatty(STDERR_FILENO) != 0;
  return answer;
}

void clear_bar() {
  if (on_terminal()) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void print(const std::string& text) {
  clear_bar();
  fmt::print("{}", text);
  std::fflush(stdout);
}

void tell(const std::string& message) {
  clear_bar();
  fmt::print(stderr, "firtune: {}\n", message);
}

Progress::~Progress() { clear_bar(); }

void Progress::show(const std::string& label, double fraction) {
  constexpr int kWidth = 24;
  const Clock::time_point now = Clock::now();
  if (!on_terminal() || now - shown_ < std::chrono::milliseconds{100}) return;
  shown_ = now;
  const double seconds = std::chrono::duration<double>{now - start_}.count();
  const auto left = fraction > 0.01 ? static_cast<long>(seconds / fraction - seconds) : -1;
  clear_bar();
  fmt::print(stderr, "[{:<{}}] {:3.0f}% {} {:.32}", std::string(static_cast<int>(fraction * kWidth), '#'),
             kWidth, fraction * 100, left < 0 ? "" : fmt::format("{}:{:02} left", left / 60, left % 60),
             label);
}

}  // namespace ft
