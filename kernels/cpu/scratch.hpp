// A task's memory. It is borrowed from static slots, so that a run allocates nothing and needs little stack.
#pragma once

#include <cstddef>
#include <cstdint>

#include "core/arithmetic.hpp"

namespace ft::cpu {

class Scratch {
 public:
  static constexpr std::int64_t kBytes = 256 << 10;
  static constexpr std::int64_t kAlignment = 64;

  // A thread gets the slot that it had last, if that is free, so the memory stays in its core's cache.
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();

  // What `take(bytes)` uses up.
  static constexpr std::int64_t cost(std::int64_t bytes) { return round_up(bytes, kAlignment); }

  // Its contents are left over from other tasks.
  std::byte* take(std::int64_t bytes) {
    next_ += cost(bytes);
    return next_ - cost(bytes);
  }

 private:
  std::size_t slot_;
  std::byte* next_;
};

}  // namespace ft::cpu
