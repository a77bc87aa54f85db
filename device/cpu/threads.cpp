#include "device/cpu/threads.hpp"

#include <pthread.h>
#include <pthreadpool.h>
#include <sched.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <thread>

namespace ft {
namespace {

// One pool per thread count. Never destroyed: a plan may run while the process exits.
struct Pools {
  std::mutex mutex;
  std::map<int, pthreadpool_t> by_size;
};

Pools* pools = nullptr;

pthreadpool_t pool_of(int threads) {
  static std::once_flag once;
  std::call_once(once, [] {
    pools = new Pools;
    // A child has none of the parent's threads, and a lock may be held by one of them.
    pthread_atfork(nullptr, nullptr, [] { pools = new Pools; });
  });
  const std::lock_guard lock{pools->mutex};
  pthreadpool_t& pool = pools->by_size[threads];
  if (pool == nullptr) pool = pthreadpool_create(threads);
  return pool;
}

}  // namespace

int available_threads() {
  cpu_set_t allowed;
  if (sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
  return static_cast<int>(std::max(1U, std::thread::hardware_concurrency()));
}

void parallel_for(int threads, std::int64_t count, void (*task)(const void*, std::int64_t),
                  const void* context) {
  struct Job {
    decltype(task) function;
    const void* context;
  } job{task, context};
  // Without a pool, pthreadpool runs the tasks on the caller's thread. Idle workers sleep at once, so
  // that they take no time from the program's own threads.
  pthreadpool_parallelize_1d(
      threads > 1 && count > 1 ? pool_of(threads) : nullptr,
      [](void* argument, std::size_t index) {
        const Job& job = *static_cast<Job*>(argument);
        job.function(job.context, static_cast<std::int64_t>(index));
      },
      &job, count, PTHREADPOOL_FLAG_YIELD_WORKERS);
}

}  // namespace ft
