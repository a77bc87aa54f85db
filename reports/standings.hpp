// Where each workload stands: its time beside stock's, the default's and the copy floor.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/results.hpp"
#include "formats/table.hpp"

namespace ft {

struct Standing {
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

using Figure = std::optional<double> (Standing::*)() const;

// The geometric mean over those that have the figure.
struct Mean {
  Mean(const std::vector<Standing>& standings, Figure figure);

  std::optional<double> value;
  std::size_t count = 0;
};

// From runs of the same code on one device.
std::vector<Standing> standings_of(const std::vector<Results>& runs);
Standing standing_of(const TableEntry& entry, const DeviceIdentity& device);

// For a terminal.
std::string standings_text(const std::vector<Standing>& standings);

}  // namespace ft
