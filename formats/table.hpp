// The dispatch table: per device, the checked winner for each problem. See table.schema.json.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/config.hpp"
#include "core/problem.hpp"

namespace ft {

inline constexpr int kTableVersion = 2;

struct TableEntry {
  std::string name;  // of the workload; lookups ignore it
  Problem problem;
  Config config;
  std::string fingerprint;  // of what ran when the entry was checked
  double time_us = 0;
  std::optional<double> default_us;  // absent where that candidate could not be timed
  std::optional<double> stock_us;
  double floor_us = 0;
  double error = 0;  // the worst seen, as a fraction of its bound

  bool operator==(const TableEntry&) const = default;
};

// An entry that has failed a check stays in its table, with "failed:" before its family. No release has such
// a family, so none runs it.
void mark_failed(TableEntry& entry);
// The configuration that failed; none where the entry is not marked.
std::optional<Config> failed_config(const TableEntry& entry);

// The fraction by which a challenger must be faster to replace an entry. Two runs differ by nearly as much.
inline constexpr double kClearGain = 0.03;

// Whether `challenger` replaces `incumbent`, both for one problem and device model. It does if it is clearly
// faster. A failed entry replaces an unmarked copy of itself, and is replaced by any other working entry.
bool supersedes(const TableEntry& challenger, const TableEntry& incumbent);

struct DeviceTable {
  DeviceIdentity device;
  std::vector<TableEntry> entries;

  bool operator==(const DeviceTable&) const = default;
};

struct Table {
  // One model may appear once per toolchain. It has at most one entry for a problem in all.
  std::vector<DeviceTable> devices;
  int version = kTableVersion;  // of the text that it was read from

  // The entries of one model, under any toolchain.
  [[nodiscard]] std::vector<TableEntry> entries_for(const DeviceIdentity& model) const;

  // Adds `update`'s entries, each in place of what that model had for its problem.
  void merge(const DeviceTable& update);

  bool operator==(const Table& other) const { return devices == other.devices; }
};

// `file` names the text in errors.
Table parse_table(std::string_view text, const std::string& file, const Operators& operators);

// Four short lines an entry, so that a diff shows what changed.
std::string to_text(const Table& table);

// Edits `text`, which is empty or parses to `old`, so that it parses to `table`. Every comment stays, and so
// does each line of an unchanged entry, but for what a migration renames.
std::string rewrite(std::string_view text, const Table& old, const Table& table);

// The JSON Schema of what to_text writes. table.schema.json holds it for the built-in operators.
std::string table_schema(const Operators& operators);

// An empty table where the file is missing or empty.
Table read_table_if_any(const std::filesystem::path& path, const Operators& operators);

// Reads the table, applies `change` and replaces the file, all under a lock. Comments and the lines of
// unchanged entries stay. Where anything throws, the file stays as it was.
void update_table(const std::filesystem::path& path, const Operators& operators,
                  const std::function<void(Table&)>& change);

}  // namespace ft
