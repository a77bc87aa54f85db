// Runs plans for one problem, and compares every element of the output with the reference, on the device.
#pragma once

#include "core/problem.hpp"
#include "core/trial.hpp"
#include "tuner/measure/guarded.hpp"
#include "tuner/measure/inputs.hpp"

namespace ft {

struct CheckOptions {
  const KnownAnswer* given = nullptr;  // the values to use in place of random ones
  // 0 leaves each operand in an allocation of its own size, where a sanitizer sees any stray access.
  std::int64_t guard_bytes = 64 << 10;
  bool holes = false;  // puts infinities and NaNs among the random values
};

class Checker {
 public:
  // Throws OutOfMemory, before it allocates, where the problem and `reserve` more bytes do not fit.
  Checker(Device& device, const Problem& problem, const CheckOptions& options = {}, std::int64_t reserve = 0);

  // What it takes on the device.
  static std::int64_t bytes_for(const Problem& problem);

  // Against the reference. Fills status, reason, error and resources.
  Outcome check(const Plan& plan);
  // The same, and then that a second run gives the same bits.
  Outcome check_twice(const Plan& plan);
  // Against the expected values of `options.given`. With `rough`, a miss that sums in 16 bits explain is
  // inexact, not wrong.
  Outcome check_answer(const Plan& plan, bool rough);

  [[nodiscard]] const Problem& problem() const { return problem_; }
  [[nodiscard]] const Guarded& input() const { return input_; }
  [[nodiscard]] const void* filter() const { return problem_.filter_taps() > 0 ? filter_.data() : nullptr; }

 private:
  struct Run {
    Findings output;
    std::string stray_write;  // where, if there was one
  };

  void write_inputs(std::uint16_t surroundings);
  u64 inputs_digest();
  Run run(const Plan& plan, const SurveyParams& comparison);
  Outcome judge(const Plan& plan, const SurveyParams& comparison);

  Device& device_;
  Problem problem_;
  CheckOptions options_;
  TestData data_;
  Surveyor surveyor_;
  Guarded input_;
  Guarded filter_;
  Guarded output_;
  SurveyParams against_reference_;
  u64 inputs_digest_ = 0;
  u64 output_digest_ = 0;  // of the latest run
};

// Throws OutOfMemory, with both figures, where the device has less free.
void require_free(Device& device, std::int64_t bytes);

}  // namespace ft
