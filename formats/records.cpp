#include "formats/records.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>

#include "core/text.hpp"

namespace ft {
namespace {

int read_count(const Fields& fields, const std::string& key, std::optional<std::int64_t> fallback = {}) {
  const std::int64_t value = fields.integer(key, fallback);
  if (value < 0 || value > std::numeric_limits<int>::max()) {
    fields.refuse(key, "an integer from 0 to 2147483647", "Remove this entry, and tune it again.");
  }
  return static_cast<int>(value);
}

}  // namespace

Config read_config(const Fields& fields) {
  Config config{.family = fields.text("family")};
  fields.object("parameters", [&](const Fields& parameters) {
    for (const std::string& name : parameters.keys()) config.parameters[name] = read_count(parameters, name);
  });
  return config;
}

void write_config(const Config& config, OrderedJson& object) {
  object["family"] = config.family;
  object["parameters"] = OrderedJson::object();
  for (const auto& [name, value] : config.parameters) object["parameters"][name] = value;
}

std::vector<std::pair<std::string, std::string>> renamed_tunables(const std::string& family,
                                                                  DeviceKind kind) {
  if (kind == DeviceKind::cpu) {
    if (family == "channels" || family == "gather_long") return {{"loop_minor", "tile_c"}};
    return {};
  }
  if (family == "march" || family == "march_two_stage") return {{"loop_y", "rows_in_flight"}};
  if (family == "tensor_core") return {{"loop_y", "cells_y"}, {"loop_major", "tiles_per_block"}};
  if (family == "gather_two_stage") return {{"block_y", "split_y"}};
  return {};
}

void migrate_from_version_1(Config& config, DeviceKind kind) {
  for (const auto& [from, to] : renamed_tunables(config.family, kind)) {
    if (const auto old = config.parameters.extract(from)) config.parameters[to] = old.mapped();
  }
}

Trial read_trial(const Fields& fields) {
  static const std::vector<std::string> stages{kStageNames.begin(), kStageNames.end()};
  Trial trial{.stage = static_cast<Stage>(fields.choice("stage", stages)), .round = fields.text("round", "")};
  if (trial.stage != Stage::floor) trial.config = read_config(fields);
  return trial;
}

void write_trial(const Trial& trial, OrderedJson& object) {
  object["stage"] = name_of(trial.stage);
  if (!trial.round.empty()) object["round"] = trial.round;
  if (trial.stage != Stage::floor) write_config(trial.config, object);
}

Outcome read_outcome(const Fields& fields) {
  static const std::vector<std::string> statuses{kStatusNames.begin(), kStatusNames.end()};
  const auto count = [&](const char* key) { return read_count(fields, key, 0); };
  return {.status = static_cast<Status>(fields.choice("status", statuses)),
          .reason = fields.text("reason", ""),
          .time_us = fields.optional_number("time_us"),
          .error = fields.optional_number("error"),
          .resources = {count("registers"), count("spill_bytes"), count("shared_bytes")},
          .conditions = {fields.flag("throttled"), count("other_processes"), fields.flag("busy"),
                         fields.flag("unwatched")}};
}

void write_outcome(const Outcome& outcome, OrderedJson& object) {
  object["status"] = name_of(outcome.status);
  if (!outcome.reason.empty()) object["reason"] = outcome.reason;
  if (outcome.time_us) object["time_us"] = rounded(*outcome.time_us, kTimeDigits);
  if (outcome.error && std::isfinite(*outcome.error)) object["error"] = rounded(*outcome.error, 3);
  object["registers"] = outcome.resources.registers;
  object["spill_bytes"] = outcome.resources.spill_bytes;
  object["shared_bytes"] = outcome.resources.shared_bytes;
  if (outcome.conditions.throttled) object["throttled"] = true;
  if (outcome.conditions.other_processes > 0) object["other_processes"] = outcome.conditions.other_processes;
  if (outcome.conditions.busy) object["busy"] = true;
  if (outcome.conditions.unknown) object["unwatched"] = true;
}

DeviceIdentity read_identity(const Fields& fields) {
  return {.kind = static_cast<DeviceKind>(fields.choice("kind", {"cpu", "cuda"})),
          .name = fields.text("name"),
          .architecture = fields.text("architecture"),
          .toolchain = fields.text("toolchain")};
}

OrderedJson to_json(const DeviceIdentity& identity) {
  return {{"kind", name_of(identity.kind)},
          {"name", identity.name},
          {"architecture", identity.architecture},
          {"toolchain", identity.toolchain}};
}

}  // namespace ft
