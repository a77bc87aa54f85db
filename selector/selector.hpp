// From a problem to a plan that is ready to run: lookup, lowering and loading.
#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <set>
#include <stdexcept>
#include <string>

#include "selector/lookup.hpp"

namespace ft {

inline constexpr int kCpu = -1;  // in place of a CUDA device's number

struct PlanOptions {
  int threads = 0;
  bool strict = false;
  bool allow_nondeterministic = false;
};

class NotChecked : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A loaded plan behind the checks and the NVTX range that a user's program gets.
class SelectedPlan final : public Plan {
 public:
  SelectedPlan(const Problem& problem, const Choice& choice, Device& device, Recipe recipe,
               std::string table = "");

  // Refuses pointers that are missing or less aligned than promised.
  void run(const RunArguments& arguments) const override;
  [[nodiscard]] Resources resources() const override { return plan_->resources(); }

  // The same launches, with no checks and no range.
  [[nodiscard]] const Plan& bare() const { return *plan_; }

  const Operator& op;
  const std::string config;
  const std::string table;  // the entry's; empty for the default rule
  const Match match;
  const bool checked;
  const std::int64_t footprint;  // roughly, on host and device together

 private:
  // An operand that a run reads or writes.
  struct Used {
    const char* name;
    bool written;
    int index;  // among the inputs, or among the outputs
    int alignment;
  };

  std::vector<Used> used_;  // the inputs first
  std::string range_name_;
  std::unique_ptr<Plan> plan_;
};

// Safe from many threads.
class Selector {
 public:
  // The options' sources are the catalog's. `table_name` is for messages; empty where the user named none.
  Selector(const Catalog& catalog, Table table, DeviceOptions options, std::string table_name = "");

  [[nodiscard]] std::shared_ptr<const SelectedPlan> plan(const Problem& problem, int device,
                                                         const PlanOptions& options);
  // On a device that the caller has opened.
  [[nodiscard]] std::shared_ptr<const SelectedPlan> plan(const Problem& problem, Device& device,
                                                         const PlanOptions& options) const;

  [[nodiscard]] const Lookup& lookup() const { return lookup_; }

 private:
  Device& open(int device, int threads);

  const Catalog& catalog_;
  DeviceOptions options_;
  std::string table_name_;
  Lookup lookup_;

  std::mutex mutex_;
  std::map<std::pair<int, int>, std::unique_ptr<Device>> devices_;
  std::set<int> seen_;  // the devices, whatever their threads
};

// kCpu, or the number of a CUDA device.
std::unique_ptr<Device> open_device(int device, const DeviceOptions& options);

// The table at `path`; an empty one for an empty path.
Table load_table(const std::string& path, const Operators& operators);

}  // namespace ft
