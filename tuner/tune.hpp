// The main job: search each workload, keep the journal, and write the table.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "formats/table.hpp"
#include "formats/workloads.hpp"
#include "kernels/catalog.hpp"
#include "tuner/search.hpp"

namespace ft {

// Seconds since the run began.
using RunClock = std::function<double()>;

struct TuneOptions {
  std::filesystem::path table;
  SweepFilter filter;
  SearchOptions search;
  std::optional<double> budget_seconds;
  RunClock clock = [] { return 0.0; };  // needed with a budget
  bool allow_nondeterministic = false;
  bool thin = false;  // see thin.hpp; not with a budget
};

// What becomes of the entry that the table had for a workload.
enum class OldEntry { none, kept, not_loaded, replaced, failed };

struct TunedWorkload {
  const Workload& workload;
  SearchResult result;
  std::optional<TableEntry> entry;  // none where it is empty, was not done, or no candidate passed
  std::string skipped;              // why it does not fit the device; empty where it does
  bool out_of_time = false;
  OldEntry old_entry = OldEntry::none;
};

struct TuneEvents {
  std::function<void(const Workload&, double fraction_of_all)> progress;
  std::function<void(const TunedWorkload&)> finished;  // once each; under a budget, in any order
  Warn warn;
};

// The table keeps its other entries, and is replaced only once every workload has had its turn or the budget
// is spent. Returns the entries, new or kept, in the workloads' order.
std::vector<TableEntry> tune(const std::vector<Workload>& workloads, const Catalog& catalog,
                             const DeviceInfo& device, Evaluator& evaluator, const TuneOptions& options,
                             const TuneEvents& events);

}  // namespace ft
