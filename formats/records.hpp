// The pieces that workload files, tables and journals write the same way.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/config.hpp"
#include "core/trial.hpp"
#include "formats/problem_json.hpp"

namespace ft {

inline constexpr int kTimeDigits = 6;  // of an outcome, once written

// From "family" and "parameters".
Config read_config(const Fields& fields);
void write_config(const Config& config, OrderedJson& object);

// The tunables that version 2 of tables and journals renamed, for one family: the old name, then the new.
std::vector<std::pair<std::string, std::string>> renamed_tunables(const std::string& family, DeviceKind kind);
// A configuration of version 1, under today's names.
void migrate_from_version_1(Config& config, DeviceKind kind);

// From "stage", "round" and the configuration, as a journal's line has them; the problem is left to the
// caller.
Trial read_trial(const Fields& fields);
void write_trial(const Trial& trial, OrderedJson& object);

// From "status" and the figures beside it.
Outcome read_outcome(const Fields& fields);
void write_outcome(const Outcome& outcome, OrderedJson& object);

// From "kind", "name", "architecture" and "toolchain".
DeviceIdentity read_identity(const Fields& fields);
OrderedJson to_json(const DeviceIdentity& identity);

}  // namespace ft
