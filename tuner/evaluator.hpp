// The one call through which a search measures.
#pragma once

#include <stdexcept>
#include <vector>

#include "core/trial.hpp"

namespace ft {

// The run's budget ended while a trial was in flight.
class OutOfTime : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // A hint that these trials, all for one problem, may come soon, so their kernels can be compiled meanwhile.
  virtual void compile_ahead(const std::vector<Trial>& /*trials*/) {}
  // Allocates nothing. Throws OutOfMemory where the problem is larger than the device.
  virtual void require_fits(const Problem& /*problem*/) const {}
  // Throws OutOfMemory where the problem itself does not fit, and OutOfTime. A candidate's own failure is
  // returned as its outcome.
  virtual Outcome evaluate(const Trial& trial) = 0;
  // Whether the same trial would end this way again, so that the journal may answer for it.
  [[nodiscard]] virtual bool would_repeat(const Outcome& outcome) const {
    return !outcome.may_be_transient();
  }
};

}  // namespace ft
