// All that a search knows of measuring: it hands over a Trial and gets an Outcome. Both are plain data.
#pragma once

#include <algorithm>
#include <array>
#include <limits>
#include <optional>
#include <string>
#include <string_view>

#include "core/config.hpp"
#include "core/problem.hpp"

namespace ft {

enum class Stage {
  sweep,  // check at full size, then time
  final,  // time again a candidate that has passed
  probe,  // check on the problem's probes, and for the same bits twice
  floor,  // time a copy of as many bytes; the configuration is unused
};

inline constexpr std::array<std::string_view, 4> kStageNames{"sweep", "final", "probe", "floor"};

struct Trial {
  Problem problem;
  Config config;
  Stage stage = Stage::sweep;
  // A candidate that looks slower than this is a clear loser, and gets a rough time only.
  double cutoff_us = std::numeric_limits<double>::infinity();
  // Names one round of one field of finalists. Times compare only within it, so only there are they reused.
  std::string round;
};

enum class Status {
  ok,
  inexact,     // past the error bound, but by no more than sums in 16 bits explain
  wrong,       // past that too
  unwritten,   // left an output as it was
  not_finite,  // made a NaN or an infinity
  bad_read,    // used a value from outside its input
  bad_write,   // wrote outside its output and workspace
  unstable,    // gave other bits the second time
  failed,      // did not compile, load or run
  no_memory,   // needed more than was free
  crashed,     // took its process, or the device, down
  hung,        // gave no answer in time
};

inline constexpr std::array<std::string_view, 12> kStatusNames{
    "ok",        "inexact",  "wrong",  "unwritten", "not_finite", "bad_read",
    "bad_write", "unstable", "failed", "no_memory", "crashed",    "hung"};

constexpr std::string_view name_of(Stage stage) { return kStageNames[static_cast<int>(stage)]; }
constexpr std::string_view name_of(Status status) { return kStatusNames[static_cast<int>(status)]; }

// Per thread, or per block for shared memory; the largest over a plan's launches. Zero on the CPU.
struct Resources {
  int registers = 0;
  int spill_bytes = 0;
  int shared_bytes = 0;

  bool operator==(const Resources&) const = default;
};

// What disturbed a timing.
struct Conditions {
  bool throttled = false;
  int other_processes = 0;    // on the GPU
  bool busy = false;          // the CPU's threads had to wait for their cores
  bool unknown = false;       // the driver could not say whether the GPU had other processes
  bool power_capped = false;  // nothing but the power limit throttles it. Only a device reports this

  [[nodiscard]] bool disturbed() const { return throttled || other_processes > 0 || busy; }
  // What either of two timings met.
  [[nodiscard]] Conditions with(const Conditions& other) const {
    return {throttled || other.throttled, std::max(other_processes, other.other_processes),
            busy || other.busy, unknown || other.unknown};
  }

  bool operator==(const Conditions&) const = default;
};

struct Outcome {
  Status status = Status::ok;
  std::string reason;  // empty for ok
  std::optional<double> time_us;
  std::optional<double> error;  // the worst error as a fraction of its bound: at most 1 passes
  Resources resources;
  Conditions conditions;

  [[nodiscard]] bool ok() const { return status == Status::ok; }
  // Worse than a loss of precision, so not worth timing.
  [[nodiscard]] bool faulty() const { return !ok() && status != Status::inexact; }
  // The machine's state, and not the candidate, may be the cause.
  [[nodiscard]] bool may_be_transient() const {
    return status == Status::failed || status == Status::no_memory || status == Status::crashed ||
           status == Status::hung;
  }

  bool operator==(const Outcome&) const = default;
};

}  // namespace ft
