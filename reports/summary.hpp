// Each workload's time beside those of stock, the default and the copy floor.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/results.hpp"
#include "formats/table.hpp"

namespace ft {

struct Summary {
  std::string workload;
  std::string device;
  std::string config;
  std::optional<double> time_us;  // absent where it failed, or was not run
  std::optional<double> stock_us;
  std::optional<double> default_us;
  std::optional<double> floor_us;
  std::map<std::string, double> peers_us;

  [[nodiscard]] std::optional<double> gain_over_stock() const;
  [[nodiscard]] std::optional<double> gain_over_default() const;
  [[nodiscard]] std::optional<double> gain_over_best_peer() const;
  [[nodiscard]] std::optional<double> floor_multiple() const;
};

using Metric = std::optional<double> (Summary::*)() const;

// The geometric mean over those that have the metric.
struct Mean {
  Mean(const std::vector<Summary>& summaries, Metric metric);

  std::optional<double> value;
  std::size_t count = 0;
};

// From runs of the same code on one device.
std::vector<Summary> summaries_of(const std::vector<Results>& runs);
Summary summary_of(const TableEntry& entry, const DeviceIdentity& device);

// For a terminal.
std::string summaries_text(const std::vector<Summary>& summaries);

// A row per entry, then the geometric means as multiples of the floor.
std::string tuning_summary(const std::vector<TableEntry>& entries);

}  // namespace ft
