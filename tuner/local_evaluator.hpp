// Checks and times candidates in this process.
#pragma once

#include <functional>
#include <optional>

#include "kernels/catalog.hpp"
#include "tuner/compile_ahead.hpp"
#include "tuner/evaluator.hpp"
#include "tuner/measure/timer.hpp"

namespace ft {

class LocalEvaluator final : public Evaluator {
 public:
  LocalEvaluator(const Catalog& catalog, Device& device)
      : catalog_{catalog}, device_{device}, ahead_{device} {}

  void expect(const std::vector<Trial>& trials) override;
  Outcome evaluate(const Trial& trial) override;
  // The part of `evaluate` that is the problem's and not the candidate's: inputs, reference and buffers.
  void prepare(const Problem& problem);

 private:
  Outcome measure(const Trial& trial);
  // Sets the outcome's time and conditions.
  void time(const Replay& replay, double cutoff_us, Outcome& outcome);
  Outcome probe(const Trial& trial);
  [[nodiscard]] std::vector<Problem> probes_for(const Trial& trial) const;

  const Catalog& catalog_;
  Device& device_;
  CompileAhead ahead_;
  // For the problem of the latest trial.
  std::optional<Checker> checker_;
  std::optional<Timer> timer_;
  bool disturbed_ = false;  // the latest time, for all its attempts
};

// The outcome of `work`; or, where it throws for the candidate's sake, that failure.
Outcome outcome_of(const std::function<Outcome()>& work);

// Both figures, where a Checker for the problem and `reserve` more need over `free_bytes`. Listing a vast
// problem's candidates takes many seconds, so this is asked first.
std::optional<std::string> lack_of_room(const Problem& problem, std::int64_t reserve,
                                        std::int64_t free_bytes);

// Throws DeviceError where an earlier fault has left the device unusable to this process.
void require_alive(Device& device);

}  // namespace ft
