// All that a report draws, gathered from tables, journals and results.
#pragma once

#include <string>
#include <vector>

#include "reports/gate.hpp"
#include "reports/standings.hpp"
#include "reports/sweep.hpp"

namespace ft {

// A result file, or a folder of runs of the same code.
struct Point {
  std::string name;
  std::vector<Results> runs;
};

// One device's results, in the order given.
struct History {
  std::string device;
  std::vector<Point> points;
  std::optional<Comparison> latest;  // of the last point against the one before it
};

struct Evidence {
  std::vector<std::string> files;
  // One for each device and workload: from its last results, else from a table, else from a journal.
  std::vector<Standing> standings;
  std::vector<Sweep> sweeps;
  std::vector<History> histories;
};

// Tells the kinds of file apart by what is in them.
Evidence gather_evidence(const std::vector<std::string>& paths, const Warn& warn);

}  // namespace ft
