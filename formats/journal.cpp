#include "formats/journal.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/file.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <fstream>

#include "formats/records.hpp"

namespace ft {
namespace {

OrderedJson to_json(const JournalRecord& record) {
  const Outcome& outcome = record.outcome;
  OrderedJson line{
      {"version", kJournalVersion}, {"workload", record.workload}, {"stage", name_of(record.trial.stage)}};
  if (record.trial.stage != Stage::floor) {
    write_config(record.trial.config, line);
    line["fingerprint"] = record.fingerprint;
  }
  line["status"] = name_of(outcome.status);
  if (!outcome.reason.empty()) line["reason"] = outcome.reason;
  if (outcome.time_us) line["time_us"] = rounded(*outcome.time_us, 6);
  if (outcome.error && std::isfinite(*outcome.error)) line["error"] = rounded(*outcome.error, 3);
  line["registers"] = outcome.resources.registers;
  line["spill_bytes"] = outcome.resources.spill_bytes;
  line["shared_bytes"] = outcome.resources.shared_bytes;
  if (outcome.conditions.throttled) line["throttled"] = true;
  if (outcome.conditions.other_processes > 0) line["other_processes"] = outcome.conditions.other_processes;
  line["problem"] = to_json(record.trial.problem);
  line["device"] = to_json(record.device);
  return line;
}

JournalRecord read_record(const Fields& fields) {
  static const std::vector<std::string> stages{kStageNames.begin(), kStageNames.end()};
  static const std::vector<std::string> statuses{kStatusNames.begin(), kStatusNames.end()};
  const auto count = [&](const char* key) { return static_cast<int>(fields.integer(key, 0)); };

  fields.check_version(kJournalVersion);
  JournalRecord record{.workload = fields.text("workload")};
  fields.object("device", [&](const Fields& device) { record.device = read_identity(device); });
  fields.object("problem", [&](const Fields& problem) { record.trial.problem = read_problem(problem); });
  record.trial.stage = static_cast<Stage>(fields.choice("stage", stages));
  if (record.trial.stage != Stage::floor) {
    record.trial.config = read_config(fields);
    record.fingerprint = fields.text("fingerprint");
  }
  record.outcome = {.status = static_cast<Status>(fields.choice("status", statuses)),
                    .reason = fields.text("reason", ""),
                    .time_us = fields.optional_number("time_us"),
                    .error = fields.optional_number("error"),
                    .resources = {count("registers"), count("spill_bytes"), count("shared_bytes")},
                    .conditions = {fields.flag("throttled"), count("other_processes")}};
  return record;
}

}  // namespace

std::filesystem::path journal_path(const std::filesystem::path& table) { return table.string() + ".journal"; }

void read_journal(const std::filesystem::path& path, const std::function<void(const JournalRecord&)>& take,
                  const Warn& warn) {
  const File readable{path, O_RDONLY};
  std::ifstream stream{path};
  std::string line;
  for (std::int64_t number = 1; std::getline(stream, line); ++number) {
    if (line.find_first_not_of(" \t\r") == std::string::npos) continue;
    const std::string place = fmt::format("{}:{}", path.string(), number);
    if (!Json::accept(line)) {
      warn(place + ": skipped an incomplete line");
      continue;
    }
    try {
      const Json json = parse_json(line);
      take(read_record(Fields{json}));
    } catch (const InputError& error) {
      throw error.in_file(place);
    }
  }
}

JournalWriter::JournalWriter(const std::filesystem::path& path) : file_{path, O_RDWR | O_CREAT | O_APPEND} {}

void JournalWriter::append(const JournalRecord& record) const {
  const std::string line = one_line(to_json(record)) + '\n';
  exclusively([&] {
    // A torn line from an earlier writer must not swallow this one.
    const off_t size = ::lseek(file_.descriptor(), 0, SEEK_END);
    char last = '\n';
    if (size > 0 && ::pread(file_.descriptor(), &last, 1, size - 1) != 1) file_.fail();
    file_.write(last == '\n' ? line : '\n' + line);
  });
}

void JournalWriter::exclusively(const std::function<void()>& work) const {
  // A file system without locks leaves a single writer unharmed, so a failure here is no error.
  struct Lock {
    int descriptor;
    ~Lock() { ::flock(descriptor, LOCK_UN); }
  } const lock{file_.descriptor()};
  ::flock(lock.descriptor, LOCK_EX);
  work();
}

}  // namespace ft
