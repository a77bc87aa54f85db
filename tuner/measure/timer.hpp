// Device time per call, over so many sets of buffers that no call finds its data in a cache.
#pragma once

#include <limits>

#include "tuner/measure/checker.hpp"

namespace ft {

class Timer {
 public:
  // Gives an operand's first element, or null for one that is absent.
  using Addresses = std::function<std::byte*(int operand)>;

  // Copies the inputs at `addresses`. All sets share the small operands there.
  Timer(Device& device, Problem problem, Addresses addresses);
  Timer(Device& device, const Checker& checker)
      : Timer{device, checker.problem(), [&checker](int operand) { return checker.address(operand); }} {}

  // What a timer for this problem takes on the device.
  static std::int64_t bytes_for(const Problem& problem);

  // Each is valid while this timer, and the plan, are.
  [[nodiscard]] Replay replay_of(const Plan& plan);
  // A copy that reads and writes as many bytes as the operator does.
  [[nodiscard]] Replay replay_of_floor();

  // Null where the plan needs none.
  [[nodiscard]] Buffer workspace_for(const Plan& plan) const;
  // One plain launch, on the set of buffers whose turn it is at this call.
  void run(const Plan& plan, int call, void* workspace) const;

  // Replays until the times stop changing, as they do while clocks rise.
  static void settle(const Replay& replay);
  // The median. A first look that is slower than `cutoff_us` stands for the whole.
  static double microseconds(const Replay& replay,
                             double cutoff_us = std::numeric_limits<double>::infinity());

 private:
  struct Sets {
    explicit Sets(const Problem& problem);

    // By operand, its first element, in bytes from the start of a set. None for one that is small or absent.
    std::vector<std::optional<std::int64_t>> first_at;
    std::int64_t copy_bytes;
    std::int64_t stride;
    int count;
  };

  [[nodiscard]] std::byte* set(int index) const { return memory_.get() + index * sets_.stride; }

  // `replay` inside an NVTX range.
  [[nodiscard]] Replay named(Replay replay, std::string_view config, Buffer workspace) const;

  Device& device_;
  Problem problem_;
  Addresses addresses_;
  Sets sets_;
  Buffer memory_;
  std::unique_ptr<Plan> copy_;
};

}  // namespace ft
