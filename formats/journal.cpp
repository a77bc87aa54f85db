#include "formats/journal.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <fstream>

#include "formats/file_kind.hpp"
#include "formats/records.hpp"

namespace ft {
namespace {

OrderedJson to_json(const JournalRecord& record) {
  OrderedJson line{{"version", kJournalVersion}, {"workload", record.workload}};
  write_trial(record.trial, line);
  if (record.trial.stage != Stage::floor) line["fingerprint"] = record.fingerprint;
  write_outcome(record.outcome, line);
  if (record.threads > 0) line["threads"] = record.threads;
  line["problem"] = to_json(record.trial.problem);
  line["device"] = to_json(record.device);
  return line;
}

// A sweep's lines repeat one problem, and comparing it is much cheaper than reading it.
struct LatestProblem {
  std::optional<Json> json;
  Problem problem;
};

JournalRecord read_record(const Json& line, const Operators& operators, LatestProblem& latest) {
  const Fields fields{line};
  fields.check_version(kJournalVersion);
  JournalRecord record{
      .workload = fields.text("workload"), .trial = read_trial(fields), .outcome = read_outcome(fields)};
  record.threads = static_cast<int>(fields.integer("threads", 0));
  fields.object("device", [&](const Fields& device) { record.device = read_identity(device); });
  fields.object("problem", [&](const Fields& problem) {
    if (latest.json && *latest.json == line["problem"]) return;
    latest.problem = read_problem(problem, operators);
    latest.json.emplace(line["problem"]);
  });
  record.trial.problem = latest.problem;
  if (fields.integer("version") == 1) {
    migrate_from_version_1(record.trial.config, record.device.kind);
    record.trial.round = fields.text("heat", "");
  }
  if (record.trial.stage != Stage::floor) record.fingerprint = fields.text("fingerprint");
  return record;
}

// None where the line was cut short. A crash can also leave zero bytes at its end.
std::optional<Json> parse_line(std::string_view line) {
  line = line.substr(0, line.find('\0'));
  try {
    return parse_json(line);
  } catch (const InputError&) {
    if (Json::accept(line, /*ignore_comments=*/true)) throw;
    return {};
  }
}

// Refuses a file of another kind, whose lines would otherwise all be skipped as incomplete.
const std::filesystem::path& require_journal(const std::filesystem::path& path) {
  if (std::filesystem::is_regular_file(path))
    refuse_other_kind(read_start(path, kKindBytes), FileKind::journal, path);
  return path;
}

}  // namespace

std::filesystem::path journal_path(const std::filesystem::path& table) { return table.string() + ".journal"; }

void read_journal(const std::filesystem::path& path, const Operators& operators,
                  const std::function<void(const JournalRecord&)>& take, const Warn& warn) {
  const File readable{require_journal(path), O_RDONLY};
  std::ifstream stream{path};
  std::string line;
  LatestProblem latest;
  for (std::int64_t number = 1; std::getline(stream, line); ++number) {
    const std::size_t start = line.find_first_not_of(" \t\r");
    if (start == std::string::npos || line.compare(start, 2, "//") == 0) continue;
    const std::string place = fmt::format("{}:{}", path.string(), number);
    if (line[start] == '[' || line[start] == '"') {
      throw InputError{{.file = place,
                        .field = "the line",
                        .value = "part of a list, or of an object that spans lines",
                        .expected = "one whole object a line",
                        .remedy = "Undo the reformatting, as with `jq -c`, or delete the journal."}};
    }
    try {
      if (const std::optional<Json> json = parse_line(line)) {
        take(read_record(*json, operators, latest));
      } else {
        warn(place + ": skipped an incomplete line");
      }
    } catch (const InputError& error) {
      throw error.in_file(place);
    }
  }
}

JournalWriter::JournalWriter(const std::filesystem::path& path)
    : file_{require_journal(path), O_RDWR | O_CREAT | O_APPEND} {}

void JournalWriter::append(const JournalRecord& record) const {
  const std::string line = one_line(to_json(record)) + '\n';
  // A file system without locks leaves a single writer unharmed, so a failure here is no error.
  struct Lock {
    int descriptor;
    ~Lock() { ::flock(descriptor, LOCK_UN); }
  } const lock{file_.descriptor()};
  ::flock(lock.descriptor, LOCK_EX);
  // A torn line from an earlier writer must not swallow this one.
  const off_t size = ::lseek(file_.descriptor(), 0, SEEK_END);
  char last = '\n';
  if (size > 0 && ::pread(file_.descriptor(), &last, 1, size - 1) != 1) file_.fail();
  file_.write(last == '\n' ? line : '\n' + line);
}

}  // namespace ft
