// Checks a table's entries again after their kernels have changed.
#pragma once

#include <filesystem>
#include <functional>
#include <vector>

#include "formats/table.hpp"
#include "kernels/catalog.hpp"
#include "tuner/evaluator.hpp"

namespace ft {

enum class RefreshVerdict {
  restamped,  // it passed, and now has today's fingerprint
  failed,     // it is now marked, and will not run again
  retired,    // this release cannot run it; it is left unchanged
  too_big,    // it does not fit the device; it is left unchanged
};

struct RefreshedEntry {
  TableEntry entry;
  RefreshVerdict verdict;
  std::string reason;  // empty where it was restamped
};

// Checks `entries`, which the table at `path` has for this device, as a winner is checked, and writes the
// verdicts into that table. Their times stay as they were. `report` hears of each entry in order.
void refresh(const std::filesystem::path& path, const std::vector<TableEntry>& entries,
             const Catalog& catalog, const DeviceInfo& device, Evaluator& evaluator,
             const std::function<void(const RefreshedEntry&)>& report);

}  // namespace ft
