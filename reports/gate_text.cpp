#include "reports/gate_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/text.hpp"
#include "reports/columns.hpp"
#include "reports/escape.hpp"

namespace ft {
namespace {

using Rows = std::vector<const Judgement*>;

// "181 us", "52.3 ns"
std::string duration_text(std::optional<double> microseconds) {
  if (!microseconds) return "-";
  if (*microseconds < 1) return time_text(*microseconds * 1e3) + " ns";
  return *microseconds < 1e4 ? time_text(microseconds) + " us" : time_text(*microseconds / 1e3) + " ms";
}

std::string interval_text(const Judgement& row) {
  if (!row.change || !row.change->enough) return "-";
  return change_text(row.change->low) + " to " + change_text(row.change->high);
}

Row header() { return {"benchmark", "verdict", "base", "new", "change", "interval", "note"}; }

Row cells(const Judgement& row) {
  return {plain_text(row.name()),
          verdict_text(row),
          duration_text(row.base_us),
          duration_text(row.new_us),
          row.change ? change_text(row.change->estimate) : "-",
          interval_text(row),
          plain_text(row.note)};
}

// Those that `keep` takes, the gravest first.
template <class Keep>
Rows rows_where(const Comparison& comparison, const Keep& keep) {
  Rows rows;
  for (const Judgement& row : comparison.rows) {
    if (keep(row)) rows.push_back(&row);
  }
  std::stable_sort(rows.begin(), rows.end(),
                   [](const Judgement* a, const Judgement* b) { return a->verdict < b->verdict; });
  return rows;
}

Rows gated_rows(const Comparison& comparison) {
  return rows_where(comparison, [](const Judgement& row) { return row.gated(); });
}

// The rows that only inform, where they have something to say.
Rows telling_rows(const Comparison& comparison) {
  return rows_where(comparison, [](const Judgement& row) {
    return !row.gated() && (row.verdict <= Verdict::slower || row.verdict == Verdict::faster);
  });
}

std::string terminal_table(const Rows& rows) {
  std::vector<Row> lines{header()};
  for (const Judgement* row : rows) lines.push_back(cells(*row));
  return columns(lines, "llrrrrl");
}

std::string markdown_table(const Rows& rows) {
  std::string text = "\n| " + join(header(), " | ") + " |\n|---|---|--:|--:|--:|--:|---|\n";
  for (const Judgement* row : rows) {
    Row line = cells(*row);
    line.front() = markdown_code(line.front(), true);
    line.back() = markdown_code(line.back(), true);
    if (row->blocks()) line[1] = "**" + line[1] + "**";
    text += "| " + join(line, " | ") + " |\n";
  }
  return text;
}

std::string folded(const std::string& title, const Rows& rows) {
  if (rows.empty()) return {};
  return fmt::format("\n<details><summary>{} {}</summary>\n{}\n</details>\n", rows.size(), title,
                     markdown_table(rows));
}

std::string junit_case(const std::string& name, const char* element, const std::string& message) {
  const std::string body = element == nullptr
                               ? fmt::format("<system-out>{}</system-out>", markup_text(message))
                               : fmt::format("<{} message=\"{}\"/>", element, markup_text(message));
  return fmt::format("    <testcase classname=\"firtune\" name=\"{}\">{}</testcase>\n", markup_text(name),
                     body);
}

}  // namespace

std::string verdict_text(const Judgement& row) {
  return fmt::format("{}{}", name_of(row.verdict),
                     row.allowed && row.verdict <= Verdict::inconclusive ? " (allowed)" : "");
}

std::string headline(const Comparison& comparison) {
  std::map<std::pair<Verdict, std::string>, int> counts;
  for (const Judgement* row : gated_rows(comparison)) ++counts[{row->verdict, verdict_text(*row)}];
  std::vector<std::string> parts;
  for (const auto& [kind, count] : counts) parts.push_back(fmt::format("{} {}", count, kind.second));
  const char* outcome = comparison.blocking() > 0   ? "Failed"
                        : comparison.doubts.empty() ? "Passed"
                                                    : "No verdict";
  return fmt::format("{}: {}.", outcome, parts.empty() ? "no benchmarks" : join(parts, ", "));
}

std::string to_terminal(const Comparison& comparison) {
  std::string text = terminal_table(gated_rows(comparison));
  if (const Rows telling = telling_rows(comparison); !telling.empty())
    text += "\nNot gated:\n" + terminal_table(telling);
  text += fmt::format("\n{} The threshold is {:g}%.\n", headline(comparison), 100 * comparison.threshold);
  for (const std::string& doubt : comparison.doubts) text += "  " + plain_text(doubt) + '\n';
  return text;
}

std::string to_markdown(const Comparison& comparison) {
  std::string text = fmt::format("### firtune benchmarks\n\n**{}** The threshold is {:g}%.\n",
                                 headline(comparison), 100 * comparison.threshold);
  for (const std::string& doubt : comparison.doubts) text += "\n> " + markdown_code(doubt, false) + '\n';
  const Rows news = rows_where(
      comparison, [](const Judgement& row) { return row.gated() && row.verdict != Verdict::same; });
  const Rows same = rows_where(
      comparison, [](const Judgement& row) { return row.gated() && row.verdict == Verdict::same; });
  if (!news.empty()) text += markdown_table(news);
  return text + folded("unchanged", same) + folded("changed, but not gated", telling_rows(comparison));
}

std::string to_junit(const Comparison& comparison) {
  std::string cases;
  const Rows rows = gated_rows(comparison);
  int skipped = 0;
  for (const Judgement* row : rows) {
    const Row line = cells(*row);
    std::string message = fmt::format("{}: {} to {}", line[1], line[2], line[3]);
    if (row->change) message += fmt::format(", {} ({})", line[4], line[5]);
    if (!row->note.empty()) message += "; " + row->note;
    const bool unclear = row->verdict == Verdict::inconclusive;
    if (unclear && !comparison.doubts.empty()) message += "; " + join(comparison.doubts, "; ");
    skipped += unclear ? 1 : 0;
    cases += junit_case(row->name(), row->blocks() ? "failure" : unclear ? "skipped" : nullptr, message);
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
      "  <testsuite name=\"firtune compare\" tests=\"{}\" failures=\"{}\" errors=\"0\" skipped=\"{}\">\n"
      "{}  </testsuite>\n</testsuites>\n",
      rows.size(), comparison.blocking(), skipped, cases);
}

}  // namespace ft
