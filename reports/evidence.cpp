#include "reports/evidence.hpp"

#include <algorithm>
#include <map>

#include "core/files.hpp"
#include "formats/file_kind.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

using Key = std::pair<std::string, std::string>;  // device and workload

// A journal may be too large to read whole, so it is known by its start. One that has no whole line yet, or
// comes through a pipe, is known by its name.
bool is_journal(const fs::path& path) {
  return path.extension() == ".journal" ||
         (fs::is_regular_file(path) && kind_of(read_start(path, kKindBytes)) == FileKind::journal);
}

class Gatherer {
 public:
  void read(const std::string& path, const Warn& warn) {
    evidence_.files.push_back(path);
    if (fs::is_directory(path)) return add_point({path, load_results(path)});
    if (is_journal(path))
      return read_journal(
          path, [&](const JournalRecord& record) { add_record(record); }, warn);
    const std::string text = read_file(path);
    const FileKind kind = kind_of(text);
    if (kind == FileKind::table) return tables_.push_back(parse_table(text, path));
    // Another program's results may not be strict JSON.
    if (kind == FileKind::results ||
        (kind == FileKind::unknown && text.find("\"benchmarks\"") != std::string::npos))
      return add_point({path, {parse_results(text, path)}});
    throw InputError{{.file = path,
                      .field = "the file",
                      .value = kind == FileKind::unknown ? "of no kind that a report draws" : describe(kind),
                      .expected = "a dispatch table, a journal or benchmark results",
                      .remedy = kind == FileKind::utf16
                                    ? "Save it again as UTF-8."
                                    : "`firtune tune` writes the first two, and `firtune bench` the third."}};
  }

  Evidence finish() && {
    for (const Sweep& sweep : evidence_.sweeps) place(sweep.standing());
    for (const Table& table : tables_) {
      for (const DeviceTable& section : table.devices) {
        for (const TableEntry& entry : section.entries) {
          place(standing_of(entry, section.device));
          const auto sweep = sweeps_.find({section.device.name, entry.name});
          if (sweep != sweeps_.end()) evidence_.sweeps[sweep->second].winner = to_string(entry.config);
        }
      }
    }
    for (History& history : evidence_.histories) {
      const std::vector<Point>& points = history.points;
      for (const Point& point : points) {
        for (const Standing& standing : standings_of(point.runs)) place(standing);
      }
      if (points.size() > 1) history.latest = compare(points[points.size() - 2].runs, points.back().runs, {});
    }
    return std::move(evidence_);
  }

 private:
  void add_record(const JournalRecord& record) {
    const auto [sweep, is_new] =
        sweeps_.try_emplace({record.device.name, record.workload}, evidence_.sweeps.size());
    if (is_new) evidence_.sweeps.emplace_back();
    evidence_.sweeps[sweep->second].add(record);
  }

  void add_point(Point point) {
    for (const Results& run : point.runs) evidence_.files.push_back(run.file);
    const std::string device = point.runs.front().device;
    std::vector<History>& all = evidence_.histories;
    const auto same =
        std::find_if(all.begin(), all.end(), [&](const History& h) { return h.device == device; });
    (same == all.end() ? all.emplace_back(History{device}) : *same).points.push_back(std::move(point));
  }

  void place(const Standing& standing) {
    std::vector<Standing>& all = evidence_.standings;
    const auto [place, is_new] = standings_.try_emplace({standing.device, standing.workload}, all.size());
    (is_new ? all.emplace_back() : all[place->second]) = standing;
  }

  Evidence evidence_;
  std::vector<Table> tables_;
  std::map<Key, std::size_t> sweeps_;
  std::map<Key, std::size_t> standings_;
};

}  // namespace

Evidence gather_evidence(const std::vector<std::string>& paths, const Warn& warn) {
  Gatherer gatherer;
  for (const std::string& path : paths) gatherer.read(path, warn);
  return std::move(gatherer).finish();
}

}  // namespace ft
