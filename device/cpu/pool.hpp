// A pool of threads that help a caller through a range of tasks.
//
// The caller works too, and waits only for tasks that have begun. A worker that is slow to wake, or whose
// core is taken by another pool's spinning thread, therefore delays nothing: the others take its share.
#pragma once

#include <sched.h>

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

namespace ft {

// Never destroyed: a plan may run while the process exits.
class Pool {
 public:
  using Task = void (*)(const void* context, std::int64_t index);

  // `threads` counts the caller. The workers run on `cpus`, else where the caller does.
  Pool(int threads, const std::optional<cpu_set_t>& cpus);

  // Callers take turns.
  void run(std::int64_t count, Task task, const void* context);

 private:
  // Each thread starts on a range of its own, so that it streams through memory.
  struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end;
  };

  static constexpr int kOpen = 1 << 30;

  [[noreturn]] void serve(std::size_t worker);
  void take_tasks(std::size_t first_share);

  std::mutex turn_;
  std::vector<Share> shares_;
  Task task_ = nullptr;
  const void* context_ = nullptr;
  alignas(64) std::atomic<unsigned> job_{0};  // counts the calls
  alignas(64) std::atomic<int> helpers_{0};   // the workers inside the job; plus kOpen while more may enter
};

}  // namespace ft
