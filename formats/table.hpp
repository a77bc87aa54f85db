// The dispatch table: per device, the checked winner for each problem. See table.schema.json.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config.hpp"
#include "core/identity.hpp"
#include "core/problem.hpp"

namespace ft {

inline constexpr int kTableVersion = 1;

struct TableEntry {
  std::string name;  // of the workload; lookups ignore it
  Problem problem;
  Config config;
  std::string fingerprint;  // of the family's source when the entry was checked
  double time_us = 0;
  std::optional<double> default_us;  // absent where that candidate could not be timed
  std::optional<double> stock_us;
  double floor_us = 0;
  double error = 0;  // the worst seen, as a fraction of its bound

  bool operator==(const TableEntry&) const = default;
};

struct DeviceTable {
  DeviceIdentity device;
  std::vector<TableEntry> entries;

  bool operator==(const DeviceTable&) const = default;
};

struct Table {
  // One model may appear once per toolchain. It has at most one entry for a problem in all.
  std::vector<DeviceTable> devices;

  // Adds `update`'s entries, each in place of what that model had for its problem.
  void merge(const DeviceTable& update);

  bool operator==(const Table&) const = default;
};

// `file` names the text in errors.
Table parse_table(std::string_view text, const std::string& file);

// Four short lines an entry, so that a diff shows what changed.
std::string to_text(const Table& table);

// Of what to_text wrote, the same with only the entries whose names start with `prefix`. It parses nothing.
std::string excerpt(std::string_view text, std::string_view prefix);

}  // namespace ft
