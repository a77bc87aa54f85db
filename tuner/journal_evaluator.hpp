// An evaluator that appends each outcome to the journal, and answers from the journal when it can.
#pragma once

#include <string>
#include <unordered_map>

#include "formats/journal.hpp"
#include "kernels/catalog.hpp"
#include "tuner/evaluator.hpp"

namespace ft {

// Outcomes are reused only from the same device, toolchain and fingerprint; times, only undisturbed ones
// from as many CPU threads.
class JournalEvaluator final : public Evaluator {
 public:
  JournalEvaluator(Evaluator& inner, const Catalog& catalog, const DeviceInfo& device,
                   const std::filesystem::path& path, const Warn& warn);

  // The name under which the next trials are recorded.
  void set_workload(std::string name) { workload_ = std::move(name); }
  // How many outcomes of earlier runs were used.
  [[nodiscard]] std::int64_t reused() const { return reused_; }

  void compile_ahead(const std::vector<Trial>& trials) override;
  void require_fits(const Problem& problem) const override { inner_.require_fits(problem); }
  Outcome evaluate(const Trial& trial) override;

 private:
  struct Known {
    Outcome outcome;
    bool is_old = false;  // from an earlier run, and not yet used in this one
  };

  [[nodiscard]] std::string fingerprint(const Trial& trial) const;

  Evaluator& inner_;
  const Catalog& catalog_;
  DeviceInfo device_;
  int threads_;
  JournalWriter writer_;
  std::string workload_;
  std::unordered_map<std::string, Known> known_;
  std::int64_t reused_ = 0;
};

}  // namespace ft
