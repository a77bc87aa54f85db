#include "kernels/cpu/scratch.hpp"

#include <pthread.h>

#include <array>
#include <atomic>
#include <thread>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace ft::cpu {
namespace {

using Line = std::array<std::byte, Scratch::kAlignment>;

struct Slot {
  alignas(Scratch::kAlignment) std::atomic<bool> taken;
  alignas(Scratch::kAlignment) std::array<std::byte, Scratch::kBytes> bytes;
  Line gap;  // for ASan to guard
};

// Only those that are used take memory. Tasks beyond this many at once wait for one to end.
std::array<Slot, 256> slots;

// A forked child has none of the threads that held slots.
const int kFreesSlotsAfterFork = pthread_atfork(nullptr, nullptr, [] {
  for (Slot& slot : slots) {
    if (slot.taken) slot.taken = false;  // a write would give every slot a page
  }
});

std::size_t free_slot() {
  thread_local std::size_t last = 0;
  while (slots[last].taken.exchange(true, std::memory_order_acquire)) {
    last = (last + 1) % slots.size();
    if (last == 0) std::this_thread::yield();
  }
  return last;
}

}  // namespace

Scratch::Scratch() : slot_{free_slot()}, next_{slots[slot_].bytes.data()} {
#ifdef __SANITIZE_ADDRESS__
  ASAN_POISON_MEMORY_REGION(&slots[slot_].gap, sizeof(Line));
#endif
}

Scratch::~Scratch() { slots[slot_].taken.store(false, std::memory_order_release); }

}  // namespace ft::cpu
