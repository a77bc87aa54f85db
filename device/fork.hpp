// A forked child has one thread, so a lock that another thread held stays locked there for ever. That goes
// for the hidden lock of a static variable too. So fork() waits until no other thread holds one of firtune's.
#pragma once

#include <mutex>

namespace ft {

// A fork by another thread waits until the end of the scope. Scopes may nest; the outermost must not begin
// under a lock that is also taken inside one.
class NoFork {
 public:
  NoFork();
  NoFork(const NoFork&) = delete;
  NoFork& operator=(const NoFork&) = delete;
  ~NoFork();

 private:
  bool outermost_;
};

// Suspends this thread's NoFork, for a call into other people's code, which may wait for the thread that
// forks. The thread must hold no lock that a child needs.
class MayFork {
 public:
  MayFork();
  MayFork(const MayFork&) = delete;
  MayFork& operator=(const MayFork&) = delete;
  ~MayFork();

 private:
  bool suspended_;
};

// A mutex that fork() takes too. It is cheaper than NoFork, for a few instructions that take no other lock.
std::mutex& fork_safe_mutex();

}  // namespace ft
