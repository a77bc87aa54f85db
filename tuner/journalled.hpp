// An evaluator that writes each outcome to the journal as it comes, and answers from there when it can.
#pragma once

#include <string>
#include <unordered_map>

#include "formats/journal.hpp"
#include "kernels/catalog.hpp"
#include "tuner/evaluator.hpp"

namespace ft {

// Checks are reused only from the same device, toolchain and family source. Finalists and the floor are
// always timed anew, since only times from one run compare.
class Journalled final : public Evaluator {
 public:
  Journalled(Evaluator& inner, const Catalog& catalog, DeviceIdentity device,
             const std::filesystem::path& path, const Warn& warn);

  // The name under which the next trials are recorded.
  void set_workload(std::string name) { workload_ = std::move(name); }
  [[nodiscard]] const JournalWriter& writer() const { return writer_; }
  [[nodiscard]] std::int64_t reused() const { return reused_; }

  void expect(const std::vector<Trial>& trials) override;
  Outcome evaluate(const Trial& trial) override;

 private:
  [[nodiscard]] std::string fingerprint(const Trial& trial) const;

  Evaluator& inner_;
  const Catalog& catalog_;
  DeviceIdentity device_;
  JournalWriter writer_;
  std::string workload_;
  std::unordered_map<std::string, Outcome> known_;
  std::int64_t reused_ = 0;
};

}  // namespace ft
