#include "cli/output.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdio>
#include <system_error>

#include "core/errors.hpp"
#include "core/files.hpp"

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
  // Reserve the descriptor of a closed stream, or the next file opened would get it and receive what is
  // printed. It is opened read-only, so writes still fail.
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

void print_message(const std::string& message) {
  clear_bar();
  std::fputs(fmt::format("firtune: {}\n", message).c_str(), stderr);
}

bool output_arrived() {
  print("");  // for what libraries have printed
  if (output_error != 0 && output_error != EPIPE)
    print_message("standard output could not be written: " + std::generic_category().message(output_error));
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

namespace fs = std::filesystem;

void check_output(const std::string& path, const std::string& flag, FileKind kind,
                  const std::vector<std::string>& others) {
  const auto refuse = [&](const std::string& what, std::string expected, std::string remedy) {
    throw InputError{{.field = flag,
                      .value = fmt::format("\"{}\", which {}", path, what),
                      .expected = std::move(expected),
                      .remedy = std::move(remedy)}};
  };
  if (is_stream(path)) return;
  check_writable(path, flag);
  for (const std::string& other : others) {
    if (!other.empty() && link_target(other) == link_target(path))
      refuse("this command also uses", "a file of its own", "Choose another name.");
  }
  const std::string held = fs::exists(path) ? read_start(path, kKindBytes) : "";
  if (may_replace(held, path, kind)) return;
  refuse("is " + describe(kind_of(held)), fmt::format("a new file, or {} to replace", describe(kind)),
         "Choose another name, or delete that file first.");
}

void write_output(const std::string& path, std::string_view text) {
  if (!is_stream(path)) return write_file_atomically(path, text, Durability::synced);
  File::appending_to(path).write(text);
}

}  // namespace ft
