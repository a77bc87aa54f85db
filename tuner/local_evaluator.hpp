// Checks and times candidates in this process.
#pragma once

#include <chrono>
#include <functional>
#include <optional>

#include "kernels/catalog.hpp"
#include "tuner/compile_ahead.hpp"
#include "tuner/evaluator.hpp"
#include "tuner/measure/timer.hpp"

namespace ft {

class LocalEvaluator final : public Evaluator {
 public:
  LocalEvaluator(const Catalog& catalog, const References& references, Device& device)
      : catalog_{catalog}, references_{references}, device_{device}, ahead_{device} {}

  void compile_ahead(const std::vector<Trial>& trials) override;
  Outcome evaluate(const Trial& trial) override;
  // The part of `evaluate` that all candidates share: inputs, the reference and, for a stage that is timed,
  // the timer's buffers.
  void prepare(const Problem& problem, Stage stage);

 private:
  Outcome measure(const Trial& trial);
  // Sets the outcome's time and conditions.
  void time(const Replay& replay, const Trial& trial, Outcome& outcome);
  // Keeps a GPU at work until its clock is the one that a long-running program gets.
  void sustain(const Replay& replay);
  Outcome probe(const Trial& trial);
  [[nodiscard]] std::vector<Problem> probes_for(const Trial& trial) const;

  const Catalog& catalog_;
  const References& references_;
  Device& device_;
  CompileAhead ahead_;
  // For the problem of the latest trial.
  std::optional<Checker> checker_;
  std::optional<Timer> timer_;
  std::chrono::steady_clock::time_point sustained_until_;
  bool disturbed_ = false;  // the latest timing was disturbed in every attempt
};

// The outcome of `work`. A device error or a lack of memory becomes a failed outcome.
Outcome outcome_of(const std::function<Outcome()>& work);

// A message with both sizes, if a Checker for the problem and `reserve` more bytes exceed `free_bytes`. Ask
// this first: listing the candidates of a huge problem takes many seconds.
std::optional<std::string> why_too_big(const References& references, const Problem& problem,
                                       std::int64_t reserve, std::int64_t free_bytes);

// Throws DeviceError where an earlier fault has left the device unusable to this process.
void require_alive(Device& device);

}  // namespace ft
