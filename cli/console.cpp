#include "cli/console.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

namespace ft {
namespace {

int output_error = 0;  // of the first print that failed

bool on_terminal() {
  static const bool answer = isatty(STDERR_FILENO) != 0;
  return answer;
}

void clear_bar() {
  if (on_terminal()) std::fputs("\r\x1b[K", stderr);
}

}  // namespace

void guard_streams() {
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  // Or the next file to be opened would get the closed stream's number, and what is printed. Writes still
  // fail.
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (::fcntl(stream, F_GETFD) < 0) ::open("/dev/null", O_RDONLY);
  }
}

void print(const std::string& text) {
  clear_bar();
  errno = 0;
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
  if (output_error == 0 && std::ferror(stdout) != 0) output_error = errno != 0 ? errno : EIO;
}

void tell(const std::string& message) {
  clear_bar();
  std::fputs(fmt::format("firtune: {}\n", message).c_str(), stderr);
}

bool output_arrived() {
  print("");  // for what libraries have printed
  if (output_error != 0 && output_error != EPIPE)
    tell("standard output could not be written: " + std::generic_category().message(output_error));
  return output_error == 0;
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
  const std::string bar = fmt::format(
      "[{:<{}}] {:3.0f}% {} {:.32}", std::string(static_cast<int>(fraction * kWidth), '#'), kWidth,
      fraction * 100, left < 0 ? "" : fmt::format("{}:{:02} left", left / 60, left % 60), label);
  std::fputs(bar.c_str(), stderr);
}

}  // namespace ft
