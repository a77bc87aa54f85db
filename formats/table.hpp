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

// An entry that has failed a check stays in its table, with "failed:" before its family. No release has such
// a family, so none runs it.
void mark_failed(TableEntry& entry);
// What failed; none where the entry is not marked.
std::optional<Config> failed_config(const TableEntry& entry);

// By how much of its own time a rival must be faster to replace an entry. Processes differ by nearly that.
inline constexpr double kClearGain = 0.03;

// Whether `rival` is to replace `held`, going by what the two say of one problem and device model: it is
// clearly faster, or one of them has failed. A failure outlasts copies of the entry that failed.
bool supersedes(const TableEntry& rival, const TableEntry& held);

struct DeviceTable {
  DeviceIdentity device;
  std::vector<TableEntry> entries;

  bool operator==(const DeviceTable&) const = default;
};

struct Table {
  // One model may appear once per toolchain. It has at most one entry for a problem in all.
  std::vector<DeviceTable> devices;

  // Those of one model, under any toolchain.
  [[nodiscard]] std::vector<TableEntry> entries_for(const DeviceIdentity& model) const;

  // Adds `update`'s entries, each in place of what that model had for its problem.
  void merge(const DeviceTable& update);

  bool operator==(const Table&) const = default;
};

// `file` names the text in errors.
Table parse_table(std::string_view text, const std::string& file);

// Four short lines an entry, so that a diff shows what changed.
std::string to_text(const Table& table);

// `text`, which is empty or reads as `old`, changed to read as `table`. Every comment stays, and so does each
// line of an entry that is the same in both.
std::string rewrite(std::string_view text, const Table& old, const Table& table);

// Of what to_text wrote, the same with only the entries whose names start with `prefix`. It parses nothing.
std::string excerpt(std::string_view text, std::string_view prefix);

}  // namespace ft
