// The pieces that workload files, tables and journals write the same way.
#pragma once

#include <string>
#include <vector>

#include "core/config.hpp"
#include "core/identity.hpp"
#include "core/problem.hpp"
#include "core/trial.hpp"
#include "formats/fields.hpp"

namespace ft {

inline constexpr int kTimeDigits = 6;  // of an outcome, once written

// `other_keys` are the keys that the caller reads from the same object.
Problem read_problem(const Fields& fields, const std::vector<std::string>& other_keys = {});
OrderedJson to_json(const Problem& problem);

// Equal for equal problems, and for no others.
std::string problem_key(const Problem& problem);

// From "family" and "parameters".
Config read_config(const Fields& fields);
void write_config(const Config& config, OrderedJson& object);

// From "stage", "heat" and the configuration, as a journal's line has them; the problem is left to the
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
