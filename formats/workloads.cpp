#include "formats/workloads.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_set>

#include "core/text.hpp"
#include "formats/file_kind.hpp"
#include "formats/json_edit.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

// The digest tells apart problems that differ in a field which the label leaves out.
std::string made_up_name(const Problem& problem) {
  const Shape& shape = problem.shape();
  return fmt::format("{}-{}x{}x{}x{}-{}", problem.class_label(), shape[0], shape[1], shape[2], shape[3],
                     digest(problem_key(problem)).substr(0, 6));
}

std::vector<double> read_values(const Fields& fields, const std::string& key, std::int64_t count) {
  if (count == 0 && !fields.has(key)) return {};
  std::vector<double> values = fields.numbers(key);
  if (std::ssize(values) != count) {
    fields.refuse(key, fmt::format("{} values, not {}", count, values.size()),
                  key == "filter" ? "List one value per tap of \"filter_shape\", row by row."
                                  : "List one value per element, in the order N, C, H, W.");
  }
  return values;
}

std::optional<KnownAnswer> read_answer(const Fields& fields, const Problem& problem) {
  if (!fields.has("expected")) {
    for (const char* key : {"input", "filter", "tolerance"}) {
      if (!fields.has(key)) continue;
      fields.refuse(key, "it only as part of a known answer, beside \"expected\"",
                    "Add \"expected\", or remove it: tuning needs only \"shape\" and \"filter_shape\".");
    }
    return {};
  }
  if (problem.input.may_overlap()) {
    fields.refuse("strides", "strides that give each value of \"input\" its own address",
                  "Remove the strides, or the known answer.");
  }
  const double tolerance = fields.number("tolerance", 0);
  if (tolerance < 0) fields.refuse("tolerance", "0 or more", "It is the absolute error allowed.");
  return KnownAnswer{.input = read_values(fields, "input", problem.input.elements()),
                     .filter = read_values(fields, "filter", problem.filter_taps()),
                     .expected = read_values(fields, "expected", problem.output.elements()),
                     .tolerance = tolerance};
}

Workload read_workload(const Fields& fields) {
  const Problem problem = read_problem(fields, {"name", "calls", "input", "filter", "expected", "tolerance"});
  const std::string name = fields.has("name") ? fields.text("name") : made_up_name(problem);
  if (name.empty() || std::any_of(name.begin(), name.end(), [](unsigned char c) { return c < ' '; })) {
    fields.refuse("name", "some text without control characters", "Leave it out to have one made.");
  }
  const double calls = fields.number("calls", 1);
  if (!(calls > 0 && calls <= 1e18)) {
    fields.refuse("calls", "a number above 0, at most 1e18", "It says how often the workload runs.");
  }
  return {name, problem, calls, read_answer(fields, problem)};
}

OrderedJson calls_of(const Workload& workload) {
  if (workload.calls == std::floor(workload.calls)) return std::llround(workload.calls);
  return workload.calls;
}

OrderedJson to_json(const Workload& workload) {
  OrderedJson object{{"name", workload.name.empty() ? made_up_name(workload.problem) : workload.name},
                     {"calls", calls_of(workload)}};
  object.update(to_json(workload.problem));
  if (const auto& answer = workload.answer) {
    object["input"] = answer->input;
    object["filter"] = answer->filter;
    object["expected"] = answer->expected;
    object["tolerance"] = answer->tolerance;
  }
  return object;
}

}  // namespace

std::vector<Workload> parse_workloads(std::string_view text, const std::string& file) try {
  const Json json = parse_json(text);
  if (json.is_array() || json.contains("op")) {
    throw InputError{{.value = json.is_array() ? "a bare list" : "a single workload",
                      .expected = "an object with the list under \"workloads\"",
                      .remedy = "Wrap it, as in {\"workloads\": [{\"op\": ...}]}."}};
  }
  const Fields top{json};
  if (top.has("version")) top.check_version(kWorkloadsVersion);
  top.allow_only({"workloads", "version"});
  if (top.list_size("workloads") > kMaxWorkloads) {
    throw InputError{{.field = "workloads",
                      .value = fmt::format("a list of {}", top.list_size("workloads")),
                      .expected = fmt::format("at most {}", kMaxWorkloads),
                      .remedy = "Split the file."}};
  }
  std::vector<Workload> workloads;
  std::unordered_set<std::string> names;
  top.each("workloads", [&](const Fields& fields) {
    workloads.push_back(read_workload(fields));
    if (names.insert(workloads.back().name).second) return;
    throw InputError{{.field = "name",
                      .value = fmt::format("\"{}\" again", workloads.back().name),
                      .expected = "a name that no earlier workload has",
                      .remedy = "Rename or remove one of the two."}};
  });
  return workloads;
} catch (const InputError& error) {
  refuse_other_kind(text, FileKind::workloads, file);
  throw error.in_file(file);
}

std::string to_text(const std::vector<Workload>& workloads) { return rewrite("", {}, workloads); }

std::string rewrite(std::string_view text, const std::vector<Workload>& old,
                    const std::vector<Workload>& workloads) {
  JsonList list{text.empty() ? fmt::format("{{\"version\": {}, \"workloads\": [\n]}}\n", kWorkloadsVersion)
                             : std::string{text},
                "workloads"};
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    if (i >= old.size()) {
      list.items.push_back({.before = "\n  ", .value = one_line(to_json(workloads[i]))});
    } else if (workloads[i].calls != old[i].calls) {
      set_member(list.items[i].value, "calls", one_line(calls_of(workloads[i])));
    }
  }
  return with_line_ends_of(text, list.text());
}

}  // namespace ft
