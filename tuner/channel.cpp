#include "tuner/channel.hpp"

#include <poll.h>
#include <spawn.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <system_error>

namespace ft {

Channel::~Channel() { ::close(descriptor_); }

void Channel::send(std::string line) const {
  line += '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(descriptor_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    if (sent > 0) rest.remove_prefix(sent);
  }
}

std::optional<std::string> Channel::receive(const std::function<bool()>& keep_waiting) const {
  std::string line;
  std::array<char, 1 << 12> block{};
  while (!line.ends_with('\n')) {
    pollfd wanted{.fd = descriptor_, .events = POLLIN};
    if (::poll(&wanted, 1, keep_waiting ? static_cast<int>(1000 * kTickSeconds) : -1) <= 0) {
      if (keep_waiting && !keep_waiting()) return {};
      continue;
    }
    const ssize_t count = ::read(descriptor_, block.data(), block.size());
    if (count == 0 || (count < 0 && errno != EINTR)) return {};
    if (count > 0) line.append(block.data(), count);
  }
  return line;
}

Child::Child(std::vector<std::string> arguments) {
  const auto check = [](int error) {
    if (error != 0) throw std::system_error{error, std::generic_category(), "a worker could not be started"};
  };
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) check(errno);
  channel_.emplace(ends[0]);
  const Channel far_end{ends[1]};

  std::vector<char*> words{program_invocation_name};
  for (std::string& argument : arguments) words.push_back(argument.data());
  words.push_back(nullptr);
  std::signal(SIGCHLD, SIG_DFL);  // where the caller ignores it, no status could be had
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
  // This path stays the same program even where a rebuild has replaced its file.
  const int error = posix_spawn(&id_, "/proc/self/exe", &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  check(error);
}

int Child::stop() {
  int status = 0;
  if (id_ == 0) return status;
  ::kill(id_, SIGKILL);
  while (::waitpid(id_, &status, 0) < 0 && errno == EINTR) continue;
  id_ = 0;
  return status;
}

}  // namespace ft
