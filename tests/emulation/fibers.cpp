#include "tests/emulation/fibers.hpp"

#include <sanitizer/common_interface_defs.h>
#include <ucontext.h>

#include <cstdio>
#include <cstdlib>
#include <deque>
#include <memory>

#include "tests/emulation/shim.hpp"

EmulatedThread ft_thread;

namespace ft {
namespace {

constexpr std::size_t kStackBytes = 128 << 10;

struct Copy {
  void* target;
  const void* source;  // null for zeros
  int bytes;
  int group;
};

enum class Wait { none, warp, block };

struct Fiber {
  ucontext_t context{};
  std::vector<char> stack = std::vector<char>(kStackBytes);
  EmulatedDim thread{};
  std::deque<Copy> copies;
  int closed_groups = 0;
  Wait wait = Wait::none;
};

struct Scheduler {
  ucontext_t context{};
  const void* stack_bottom = nullptr;
  std::size_t stack_size = 0;
  std::deque<Fiber> fibers;
  Fiber* running = nullptr;
  std::vector<EmulatedDim> unstarted;
  const std::function<void()>* body = nullptr;
} scheduler;

void yield() {
  void* saved = nullptr;
  __sanitizer_start_switch_fiber(&saved, scheduler.stack_bottom, scheduler.stack_size);
  swapcontext(&scheduler.running->context, &scheduler.context);
  __sanitizer_finish_switch_fiber(saved, &scheduler.stack_bottom, &scheduler.stack_size);
}

void resume(Fiber& fiber) {
  void* saved = nullptr;
  scheduler.running = &fiber;
  ft_thread.thread = fiber.thread;
  __sanitizer_start_switch_fiber(&saved, fiber.stack.data(), kStackBytes);
  swapcontext(&scheduler.context, &fiber.context);
  __sanitizer_finish_switch_fiber(saved, nullptr, nullptr);
}

// A fiber whose thread ends takes the next one, so a kernel without barriers needs no switches.
void fiber_main() {
  __sanitizer_finish_switch_fiber(nullptr, &scheduler.stack_bottom, &scheduler.stack_size);
  for (Fiber& self = *scheduler.running;; yield()) {
    while (!scheduler.unstarted.empty()) {
      ft_thread.thread = self.thread = scheduler.unstarted.back();
      scheduler.unstarted.pop_back();
      self.copies.clear();
      (*scheduler.body)();
    }
  }
}

Fiber& fiber(std::size_t index) {
  if (index < scheduler.fibers.size()) return scheduler.fibers[index];
  Fiber& made = scheduler.fibers.emplace_back();
  getcontext(&made.context);
  made.context.uc_stack = {.ss_sp = made.stack.data(), .ss_size = kStackBytes};
  makecontext(&made.context, fiber_main, 0);
  return made;
}

void run_block() {
  std::size_t used = 0;
  while (!scheduler.unstarted.empty()) resume(fiber(used++));
  const auto release = [&](Wait wait) {
    bool any = false;
    for (std::size_t i = 0; i < used; ++i) {
      if (fiber(i).wait != wait) continue;
      fiber(i).wait = Wait::none;
      resume(fiber(i));
      any = true;
    }
    return any;
  };
  // The lanes of a warp go in step, and the block's barrier opens only once no warp has anything else to do.
  while (release(Wait::warp) || release(Wait::block)) {
  }
}

std::vector<EmulatedDim> points(const Dim3& size, bool backwards) {
  std::vector<EmulatedDim> all;
  const std::int64_t count = size.x * size.y * size.z;
  for (std::int64_t n = 0; n < count; ++n) {
    const std::int64_t i = backwards ? count - 1 - n : n;
    all.push_back({static_cast<unsigned>(i % size.x), static_cast<unsigned>(i / size.x % size.y),
                   static_cast<unsigned>(i / size.x / size.y)});
  }
  return all;
}

EmulatedDim as_dim(const Dim3& size) {
  return {static_cast<unsigned>(size.x), static_cast<unsigned>(size.y), static_cast<unsigned>(size.z)};
}

}  // namespace

void run_grid(const GpuCall& call, bool backwards, const std::function<void()>& thread) {
  scheduler.body = &thread;
  const std::vector<EmulatedDim> threads = points(call.block, !backwards);  // taken from the back
  for (const EmulatedDim& block : points(call.grid, backwards)) {
    std::vector<char> shared(call.shared_bytes, static_cast<char>(0xFF));
    ft_thread = {{}, block, as_dim(call.block), as_dim(call.grid), shared.data()};
    scheduler.unstarted = threads;
    run_block();
  }
}

}  // namespace ft

void ft_barrier() {
  ft::scheduler.running->wait = ft::Wait::block;
  ft::yield();
}

void ft_warp_barrier() {
  ft::scheduler.running->wait = ft::Wait::warp;
  ft::yield();
}

void ft_copy_async(void* shared, const void* global, int bytes, bool valid) {
  if ((reinterpret_cast<std::uintptr_t>(shared) | reinterpret_cast<std::uintptr_t>(global)) % bytes != 0) {
    std::fputs("emulation: a misaligned asynchronous copy\n", stderr);
    std::abort();
  }
  ft::scheduler.running->copies.push_back(
      {shared, valid ? global : nullptr, bytes, ft::scheduler.running->closed_groups});
}

void ft_end_copy_group() { ++ft::scheduler.running->closed_groups; }

void ft_wait_for_copies(int groups_left) {
  ft::Fiber& self = *ft::scheduler.running;
  for (; !self.copies.empty() && self.copies.front().group < self.closed_groups - groups_left;
       self.copies.pop_front()) {
    const ft::Copy& copy = self.copies.front();
    if (copy.source == nullptr) {
      std::memset(copy.target, 0, copy.bytes);
    } else {
      std::memcpy(copy.target, copy.source, copy.bytes);
    }
  }
}
