// The one call through which a search measures.
#pragma once

#include <vector>

#include "core/trial.hpp"

namespace ft {

class Evaluator {
 public:
  virtual ~Evaluator() = default;

  // A hint that these will be asked for, so that they can be compiled meanwhile.
  virtual void expect(const std::vector<Trial>& /*trials*/) {}
  // Throws OutOfMemory where the problem itself does not fit. A candidate's faults are its outcome.
  virtual Outcome evaluate(const Trial& trial) = 0;
};

}  // namespace ft
