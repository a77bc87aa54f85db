// Checks configurations on a workload without timing them.
#pragma once

#include <optional>

#include "formats/workloads.hpp"
#include "tuner/measure/checker.hpp"

namespace ft {

class Verifier {
 public:
  // Throws OutOfMemory where the workload does not fit.
  Verifier(Device& device, const Workload& workload);

  // Against the reference on random values; then, where there is a known answer, on its values against
  // the reference and against the answer. Gives the first failure. A stock kernel's roundings may differ from
  // run to run, so it can pass one check and be inexact in the next.
  Outcome verify(Recipe recipe, bool is_stock);

 private:
  Device& device_;
  Checker random_;
  std::optional<Checker> known_;
};

}  // namespace ft
