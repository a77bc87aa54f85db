#include "formats/records.hpp"

#include <nlohmann/json.hpp>

#include <cmath>
#include <limits>

#include "core/text.hpp"
#include "formats/operator_fields.hpp"

namespace ft {
namespace {

Shape read_four(const Fields& fields, const std::string& key) {
  const auto values = fields.integers(key);
  if (values.size() != 4) {
    fields.refuse(key, "four integers", "Write them in the order N, C, H, W, whatever the layout.");
  }
  return {values[0], values[1], values[2], values[3]};
}

const OperatorFormat& read_operator(const Fields& fields, const std::vector<std::string>& other_keys) {
  const auto allowed_with = [&](const std::string& operator_keys) {
    std::vector<std::string> keys = split(
        "op dtype layout shape " + operator_keys + " strides alignment output_strides output_alignment", ' ');
    keys.insert(keys.end(), other_keys.begin(), other_keys.end());
    return keys;
  };
  std::vector<std::string> names;
  std::vector<std::string> every_key;
  for (const OperatorFormat& format : kOperatorFormats) {
    names.emplace_back(format.spellings);
    every_key.emplace_back(format.keys);
  }
  // A misspelt "op" is better reported as that than as a missing one.
  if (!fields.has("op")) fields.allow_only(allowed_with(join(every_key, " ")));
  const OperatorFormat& format = kOperatorFormats.at(fields.choice("op", names));
  fields.allow_only(allowed_with(format.keys));
  return format;
}

int read_count(const Fields& fields, const std::string& key, std::optional<std::int64_t> fallback = {}) {
  const std::int64_t value = fields.integer(key, fallback);
  if (value < 0 || value > std::numeric_limits<int>::max()) {
    fields.refuse(key, "an integer from 0 to 2147483647", "Remove this entry, and tune it again.");
  }
  return static_cast<int>(value);
}

void write_operand(const Tensor& tensor, Layout layout, const std::string& prefix, OrderedJson& object) {
  if (!tensor.is_dense(layout)) object[prefix + "strides"] = tensor.strides;
  if (tensor.alignment != kFullAlignment) object[prefix + "alignment"] = tensor.alignment;
}

}  // namespace

DType read_dtype(const Fields& fields, const std::string& key) {
  // Never destroyed, here and below: FIRTUNE_RECORD is read and written while the process exits.
  static const auto& names = *new std::vector<std::string>{
      "float16 fp16 f16 half torch.float16 torch.half tf.float16 np.float16",
      "bfloat16 bf16 torch.bfloat16 tf.bfloat16",
      "float32 fp32 f32 float single torch.float32 torch.float tf.float32 np.float32",
      "float64 fp64 f64 double torch.float64 torch.double tf.float64 np.float64"};
  return kDTypes.at(fields.choice(key, names, static_cast<int>(DType::float32)));
}

Problem read_problem(const Fields& fields, const std::vector<std::string>& other_keys) {
  static const auto& layouts = *new std::vector<std::string>{
      "nchw channels_first planar contiguous contiguous_format torch.contiguous_format",
      "nhwc channels_last torch.channels_last"};
  const Operator op = read_operator(fields, other_keys).read(fields);
  const DType dtype = read_dtype(fields, "dtype");
  const auto layout = static_cast<Layout>(fields.choice("layout", layouts, 0));
  Problem problem = Problem::dense(op, dtype, read_four(fields, "shape"), layout);
  if (fields.has("strides"))
    problem.input = problem.input.with_strides(read_four(fields, "strides"), "strides");
  if (fields.has("output_strides")) {
    problem.set_output_strides(read_four(fields, "output_strides"), "output_strides");
  }
  problem.input = problem.input.with_alignment(fields.integer("alignment", kFullAlignment), "alignment");
  problem.output =
      problem.output.with_alignment(fields.integer("output_alignment", kFullAlignment), "output_alignment");
  return problem;
}

OrderedJson to_json(const Problem& problem) {
  OrderedJson object{{"op", problem.op_name()},
                     {"dtype", facts(problem.dtype()).name},
                     {"layout", name_of(problem.layout())},
                     {"shape", problem.shape()}};
  std::visit([&](const auto& op) { write_fields(op, object); }, problem.op);
  write_operand(problem.input, problem.layout(), "", object);
  write_operand(problem.output, problem.layout(), "output_", object);
  return object;
}

std::string problem_key(const Problem& problem) { return to_json(problem).dump(); }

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

Trial read_trial(const Fields& fields) {
  static const std::vector<std::string> stages{kStageNames.begin(), kStageNames.end()};
  Trial trial{.stage = static_cast<Stage>(fields.choice("stage", stages)), .heat = fields.text("heat", "")};
  if (trial.stage != Stage::floor) trial.config = read_config(fields);
  return trial;
}

void write_trial(const Trial& trial, OrderedJson& object) {
  object["stage"] = name_of(trial.stage);
  if (!trial.heat.empty()) object["heat"] = trial.heat;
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
