// Fetches the next tile's memory a little at a time, while this tile's arithmetic runs.
//
// A tile alternates between passes that touch the tensors and passes that touch only scratch. Left to the
// hardware, memory would idle during the latter, and a call would take the sum of both times.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "kernels/common/portable.cuh"

namespace ft::cpu {

// Runs of adjacent bytes, evenly spaced.
struct Region {
  const void* start = nullptr;
  i64 bytes = 0;
  i64 runs = 0;
  i64 step = 0;

  [[nodiscard]] i64 size() const { return bytes * runs; }

  // About the first `count` bytes, and the rest.
  [[nodiscard]] std::pair<Region, Region> cut(i64 count) const {
    if (count >= size()) return {*this, {}};
    const auto* const first = static_cast<const std::byte*>(start);
    if (runs == 1) return {{start, count, 1}, {first + count, bytes - count, 1}};
    const i64 whole = count / bytes;
    return {{start, bytes, whole, step}, {first + whole * step, bytes, runs - whole, step}};
  }
};

class Prefetcher {
 public:
  Prefetcher() = default;
  // Spreads the regions over `work`, which counts vector operations.
  Prefetcher(const Region& first, const Region& second, i64 work)
      : next_{second}, pace_{((first.size() + second.size()) << kPaceBits) / std::max(work, 1LL)} {
    begin(first);
  }

  // The bytes that go with so much work.
  [[nodiscard]] i64 share(i64 work) const { return (work * pace_) >> kPaceBits; }

  [[gnu::always_inline]] void fetch(i64 bytes) {
    if (bytes == 0) return;
    const std::uintptr_t goal = std::min<std::uintptr_t>(goal_ + bytes, end_);
    std::uintptr_t at = at_;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): an address to fetch need not lie in any object
    for (; at < goal; at += kLine) __builtin_prefetch(reinterpret_cast<const void*>(at), 0, 2);
    at_ = at;
    goal_ = goal;
    if (goal == end_) next_run();
  }

 private:
  static constexpr int kPaceBits = 8;
  static constexpr std::uintptr_t kLine = 64;

  void begin(const Region& region) {
    now_ = region;
    end_ = reinterpret_cast<std::uintptr_t>(region.start) + (region.runs > 0 ? region.bytes : 0);
    at_ = goal_ = reinterpret_cast<std::uintptr_t>(region.start) / kLine * kLine;
  }

  [[gnu::noinline]] void next_run() {
    if (--now_.runs > 0) {
      end_ += now_.step;
      at_ = goal_ = (end_ - now_.bytes) / kLine * kLine;
    } else if (next_.runs > 0) {
      begin(next_);
      next_ = {};
    } else {
      pace_ = 0;
    }
  }

  Region now_, next_;
  i64 pace_ = 0;
  std::uintptr_t at_ = 0, goal_ = 0, end_ = 0;
};

}  // namespace ft::cpu
