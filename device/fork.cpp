#include "device/fork.hpp"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <thread>

namespace ft {
namespace {

std::mutex entrance;  // held by a fork, so that busy threads cannot keep it waiting in turns
std::mutex brief;
std::atomic<int> threads_inside{0};
thread_local bool is_inside = false;

void enter() {
  const std::lock_guard lock{entrance};
  ++threads_inside;
  is_inside = true;
}

void leave() {
  is_inside = false;
  --threads_inside;
}

void before_fork() {
  entrance.lock();
  while (threads_inside > (is_inside ? 1 : 0)) std::this_thread::sleep_for(std::chrono::microseconds{50});
  brief.lock();
}

void after_fork() {
  brief.unlock();
  entrance.unlock();
}

// At load, since before glibc 2.36 a handler cannot be added while a fork waits.
[[maybe_unused]] const int registered = pthread_atfork(before_fork, after_fork, after_fork);

}  // namespace

NoFork::NoFork() : outermost_{!is_inside} {
  if (outermost_) enter();
}

NoFork::~NoFork() {
  if (outermost_) leave();
}

MayFork::MayFork() : suspended_{is_inside} {
  if (suspended_) leave();
}

MayFork::~MayFork() {
  if (suspended_) enter();
}

std::mutex& fork_safe_mutex() { return brief; }

}  // namespace ft
