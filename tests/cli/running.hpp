// A program that a test watches, and signals, while it runs.
#pragma once

#include <fcntl.h>
#include <poll.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <stdexcept>
#include <string>
#include <vector>

namespace ft {

// In a process group of its own, as a shell's job is.
class Running {
 public:
  explicit Running(std::vector<std::string> words) {
    std::array<int, 2> ends{};
    if (pipe2(ends.data(), O_CLOEXEC) != 0) throw std::runtime_error{"no pipe"};
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    for (const int stream : {STDOUT_FILENO, STDERR_FILENO})
      posix_spawn_file_actions_adddup2(&actions, ends[1], stream);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    std::vector<char*> arguments(words.size() + 1);
    for (std::size_t i = 0; i < words.size(); ++i) arguments[i] = words[i].data();
    const int error = posix_spawn(&id_, arguments[0], &actions, &attributes, arguments.data(), environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    output_ = ends[0];
    if (error != 0) throw std::runtime_error{"cannot start " + words[0]};
  }
  Running(const Running&) = delete;
  Running& operator=(const Running&) = delete;
  ~Running() {
    signal_group(SIGKILL);
    waitpid(id_, nullptr, 0);
    close(output_);
  }

  void signal(int number) const { kill(id_, number); }
  void signal_group(int number) const { kill(-id_, number); }

  // Takes in what comes within that time. False once the program and all its children have ended.
  bool listen(int milliseconds) {
    pollfd wanted{.fd = output_, .events = POLLIN};
    if (poll(&wanted, 1, milliseconds) <= 0) return true;
    std::array<char, 4096> block{};
    const ssize_t count = read(output_, block.data(), block.size());
    if (count > 0) text.append(block.data(), count);
    return count != 0;
  }

  // False where one of them is still there after a minute.
  bool all_end() {
    for (int second = 0; second < 60; ++second) {
      if (!listen(1000)) return true;
    }
    return false;
  }

  std::string text;  // standard output and error

 private:
  pid_t id_ = 0;
  int output_ = -1;
};

}  // namespace ft
