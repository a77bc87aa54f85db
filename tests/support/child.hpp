// For tests of what a forked child can do, and of what changes a whole process.
#pragma once

#include <sys/wait.h>
#include <unistd.h>

#include <functional>

namespace ft {

// False too where the child throws, dies or hangs.
inline bool holds_in_child(const std::function<bool()>& claim) {
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    try {
      _exit(claim() ? 0 : 1);
    } catch (...) {
      _exit(2);
    }
  }
  int status = -1;
  waitpid(child, &status, 0);
  return status == 0;
}

}  // namespace ft
