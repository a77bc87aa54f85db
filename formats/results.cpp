#include "formats/results.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "core/files.hpp"
#include "core/text.hpp"
#include "formats/fields.hpp"
#include "formats/file_kind.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

// The length of the word for a non-finite number that `text` begins with; 0 where it begins with none.
std::size_t non_finite_word(std::string_view text) {
  const std::size_t sign = text.starts_with('-') ? 1 : 0;
  for (const std::string_view word : {"NaN", "nan", "Infinity", "inf"}) {
    if (text.substr(sign).starts_with(word)) return sign + word.size();
  }
  return 0;
}

// Google Benchmark's output is not always JSON. It writes NaN, Infinity and some control characters as they
// are, and repeats a key where a counter has the name of one of its own.
Json parse_leniently(std::string_view text) {
  std::string strict;
  bool quoted = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (quoted && letter == '\\') {
      strict += text.substr(at++, 2);
    } else if (quoted && static_cast<unsigned char>(letter) < ' ') {
      strict += ' ';
    } else if (const std::size_t length = quoted ? 0 : non_finite_word(text.substr(at))) {
      strict += "null";
      at += length - 1;
    } else {
      strict += letter;
      if (letter == '"') quoted = !quoted;
    }
  }
  return parse_json(strict, RepeatedKeys::keep_last);
}

void read_context(const Json& context, Results& results) {
  for (const auto& item : context.items()) {
    if (item.value().is_string()) results.context[item.key()] = item.value().get<std::string>();
    if (item.value().is_number()) results.context[item.key()] = item.value().dump();
  }
  const Fields fields{context};
  if (fields.has(kResultsVersionKey) &&
      results.about(kResultsVersionKey) != std::to_string(kResultsVersion)) {
    fields.refuse(kResultsVersionKey, fmt::format("\"{}\"", kResultsVersion),
                  "A newer firtune wrote this file: upgrade to read it.");
  }
  results.device = results.about("device");
  // Host names and clock rates differ between the runs of one CI machine, so they say nothing.
  if (results.device.empty() && fields.has("num_cpus")) results.device = results.about("num_cpus") + " CPUs";
  const std::string others = results.about("other_processes");
  results.shared = !others.empty() && others != "0" && others != "unknown";
}

Series series_named(const std::string& name, bool by_firtune) {
  const std::string stem = name.substr(0, name.rfind("/iterations:"));
  for (std::size_t role = 0; by_firtune && role < kRoleNames.size(); ++role) {
    const std::string ending = fmt::format("/{}", kRoleNames[role]);
    if (stem.ends_with(ending))
      return {name, stem.substr(0, stem.size() - ending.size()), static_cast<Role>(role)};
  }
  return {name, name};
}

void read_repetition(const Fields& row, Series& series) {
  static const std::vector<std::string> units{"ns", "us", "ms", "s"};
  series.label = row.text("label", "");
  if (row.flag("error_occurred")) {
    const std::string message = row.text("error_message", "");
    series.failure = message.empty() ? "it reported an error" : message;
    return;
  }
  const double time_us = row.number("real_time", NAN) * std::pow(1e3, row.choice("time_unit", units, 0) - 1);
  if (std::isfinite(time_us) && time_us > 0) {
    series.times_us.push_back(time_us);
  } else {
    series.failure = "its time is not a finite number above 0";
  }
}

double positive(const Fields& row, const std::string& key) {
  const double value = row.number(key);
  if (!(value > 0)) row.refuse(key, "a number above 0", "`python -m firtune.peers` writes it.");
  return value;
}

void read_peer(const Fields& row, Results& results) {
  if (row.has("failure")) return;
  results.peers.push_back({row.text("workload"), row.text("peer"), positive(row, "time_us")});
}

void read_mean(const Fields& row, Results& results) {
  const std::string contender = row.text("contender");
  if (contender == "best peer") return;  // derived from the other rows
  results.means.push_back(
      {row.text("suite"), contender, row.integer("workloads"), positive(row, "over_floor")});
}

}  // namespace

std::string Results::about(const std::string& key) const {
  const auto found = context.find(key);
  return found == context.end() ? "" : found->second;
}

Results parse_results(std::string_view text, const std::string& file) try {
  const Json json = parse_leniently(text);
  const Fields top{json};
  if (!top.has("benchmarks")) {
    top.refuse("benchmarks", "Google Benchmark's list of results",
               "`firtune bench WORKLOADS -o RESULTS` writes such a file, and so does --benchmark_out.");
  }
  Results results{.file = file};
  if (top.has("context"))
    top.object("context", [&](const Fields&) { read_context(json["context"], results); });

  std::unordered_map<std::string, std::size_t> places;
  top.each("benchmarks", [&](const Fields& row) {
    const bool aggregate = row.text("run_type", "") == "aggregate";
    if (row.flag("skipped") || (aggregate && row.text("aggregate_name", "") != "median")) return;
    const std::string name = row.text("run_name", row.text("name"));
    const auto [place, is_new] = places.try_emplace(name, results.series.size());
    if (is_new) results.series.push_back(series_named(name, results.context.contains(kResultsVersionKey)));
    // The median is used only where the file leaves out the repetitions.
    if (is_new || !aggregate) read_repetition(row, results.series[place->second]);
  });
  if (!results.context.contains(kResultsVersionKey)) return results;
  if (top.has("peers")) top.each("peers", [&](const Fields& row) { read_peer(row, results); });
  if (top.has("summary")) top.each("summary", [&](const Fields& row) { read_mean(row, results); });
  return results;
} catch (const InputError& error) {
  refuse_other_kind(text, FileKind::results, file);
  throw error.in_file(file);
}

std::vector<Results> load_results(const fs::path& path) {
  if (!fs::is_directory(path)) return {parse_results(read_file(path), path)};
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator{path}) {
    if (entry.path().extension() == ".json") files.push_back(entry.path());
  }
  if (files.empty()) {
    throw InputError{{.file = path,
                      .field = "the folder",
                      .value = "without a .json file",
                      .expected = "one result file or more",
                      .remedy = "Write them there with `firtune bench WORKLOADS -o FOLDER/1.json`."}};
  }
  std::sort(files.begin(), files.end());
  std::vector<Results> runs;
  for (const fs::path& file : files) runs.push_back(parse_results(read_file(file), file));
  return runs;
}

}  // namespace ft
