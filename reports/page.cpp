#include "reports/page.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <set>
#include <span>

#include "core/files.hpp"
#include "core/text.hpp"
#include "reports/gate_text.hpp"
#include "reports/text.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_page();

namespace {

constexpr const char* kDash = "–";

std::string times_text(std::optional<double> ratio) { return ratio ? fmt::format("{:.2f}×", *ratio) : kDash; }

std::string tile(const std::string& figure, const char* what, const std::string& detail, bool alarm = false) {
  return fmt::format("<div class=\"tile{}\"><b>{}</b><span>{}</span><small>{}</small></div>\n",
                     alarm ? " alarm" : "", figure, what, markup_text(detail));
}

std::string mean_tile(const std::vector<Summary>& summaries, Metric metric, const char* what) {
  const Mean mean{summaries, metric};
  return tile(times_text(mean.value), what,
              mean.count == 0 ? "not measured" : fmt::format("geometric mean of {}", mean.count));
}

std::string regressions_tile(const Comparison* latest) {
  if (latest == nullptr) return tile(kDash, "regressions", "needs two results to compare");
  const std::ptrdiff_t count = latest->blocking();
  return tile(count == 0 && !latest->no_verdict_reasons.empty() ? "?" : std::to_string(count),
              count == 1 ? "regression" : "regressions", headline(*latest), count > 0);
}

// What failed the gate or stopped it, and any workload without a time.
std::string findings(const std::vector<Summary>& summaries, const Comparison* latest) {
  std::vector<std::string> items;
  if (latest != nullptr) {
    items = latest->no_verdict_reasons;
    for (const ComparisonRow& row : latest->rows) {
      if (!row.blocks()) continue;
      items.push_back(fmt::format("{}: {}{}{}", row.workload, verdict_text(row),
                                  row.change ? ", " + change_text(row.change->estimate) : "",
                                  row.note.empty() ? "" : " (" + row.note + ")"));
    }
  } else {
    for (const Summary& s : summaries) {
      if (!s.time_us && !s.config.empty()) items.push_back(s.workload + ": " + s.config);
    }
  }
  std::string html;
  for (const std::string& item : items) html += "<li>" + markup_text(item) + "</li>\n";
  return html.empty() ? html : "<ul class=\"findings\">\n" + html + "</ul>\n";
}

std::set<std::string> peers_in(const std::vector<Summary>& summaries) {
  std::set<std::string> peers;
  for (const Summary& s : summaries) {
    for (const auto& timed : s.peers_us) peers.insert(timed.first);
  }
  return peers;
}

std::string table(const std::vector<Summary>& summaries, const Comparison* latest) {
  Row titles{"workload", "time µs", "stock µs", "default µs", "floor µs", "over stock", "× floor"};
  const std::set<std::string> peers = peers_in(summaries);
  for (const std::string& peer : peers) titles.push_back(markup_text(peer) + " µs");
  std::map<std::string, const ComparisonRow*> verdicts;
  if (latest != nullptr) {
    titles.emplace_back("change");
    for (const ComparisonRow& row : latest->rows) {
      if (row.gated()) verdicts[row.workload] = &row;
    }
  }
  titles.emplace_back("configuration");

  std::string html = "<div class=\"scroll\"><table class=\"summaries\"><thead><tr>";
  for (const std::string& title : titles) html += "<th><button>" + title + "</button></th>";
  html += "</tr></thead><tbody>\n";
  const auto time = [](std::optional<double> us) -> std::string {
    return !us ? kDash : *us < 1 ? fmt::format("{:.3g}", *us) : time_text(us);
  };
  for (const Summary& s : summaries) {
    Row cells{markup_text(s.workload),
              time(s.time_us),
              time(s.stock_us),
              time(s.default_us),
              time(s.floor_us),
              times_text(s.gain_over_stock()),
              times_text(s.floor_multiple())};
    for (const std::string& peer : peers)
      cells.push_back(s.peers_us.contains(peer) ? time(s.peers_us.at(peer)) : kDash);
    const ComparisonRow* row = verdicts[s.workload];
    if (row != nullptr) {
      cells.push_back((row->change ? change_text(row->change->estimate) + " " : "") + verdict_text(*row));
    } else if (latest != nullptr) {
      cells.emplace_back(kDash);
    }
    cells.push_back(markup_text(s.config));
    html += fmt::format("<tr{}><td>{}</tr>\n", row != nullptr && row->blocks() ? " class=\"alarm\"" : "",
                        join(cells, "<td>"));
  }
  return html + "</tbody></table></div>\n";
}

std::string provenance(const History& history) {
  std::vector<std::string> parts;
  for (const char* key : {"date", "commit", "table", "driver", "toolchain"}) {
    const std::string value = history.revisions.back().runs.back().about(key);
    if (!value.empty()) parts.push_back(fmt::format("{} {}", key, value));
  }
  return "<p class=\"quiet\">" + markup_text(join(parts, " · ")) + "</p>\n";
}

std::string device_section(const ReportData& report, const std::string& device) {
  std::vector<Summary> summaries = report.summaries;
  std::erase_if(summaries, [&](const Summary& s) { return s.device != device; });
  const Comparison* latest = nullptr;
  std::string html = "<section>\n<h2>" + markup_text(device.empty() ? "Unnamed device" : device) + "</h2>\n";
  for (const History& history : report.histories) {
    if (history.device != device) continue;
    html += provenance(history);
    if (history.latest) latest = &*history.latest;
  }
  html += "<div class=\"tiles\">\n";
  if (!peers_in(summaries).empty())
    html += mean_tile(summaries, &Summary::gain_over_best_peer, "the speed of the best peer");
  return html + mean_tile(summaries, &Summary::gain_over_stock, "the speed of stock") +
         mean_tile(summaries, &Summary::floor_multiple, "the time of the copy floor") +
         mean_tile(summaries, &Summary::gain_over_default, "the speed of the default") +
         regressions_tile(latest) + "</div>\n" + findings(summaries, latest) + table(summaries, latest) +
         "</section>\n";
}

}  // namespace

std::string page_files(std::string_view ending) {
  std::string text;
  for (const EmbeddedFile& file : embedded_page()) {
    if (file.path.ends_with(ending)) text += file.text;
  }
  return text;
}

std::string to_page(const ReportData& report) {
  std::vector<std::string> devices;
  std::string sections;
  for (const Summary& summary : report.summaries) {
    if (std::find(devices.begin(), devices.end(), summary.device) != devices.end()) continue;
    sections += device_section(report, devices.emplace_back(summary.device));
  }
  return fmt::format(R"(<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<title>firtune report</title>
<style>
{}</style>
</head>
<body>
<main>
<h1>firtune report</h1>
{}<noscript><p>The charts need JavaScript.</p></noscript>
</main>
<script type="application/json" id="data">{}</script>
<script>
"use strict";
{}
drawReport(JSON.parse(document.getElementById("data").textContent));
</script>
</body>
</html>
)",
                     page_files(".css"),
                     sections.empty() ? "<p>These files hold no workload.</p>\n" : sections,
                     chart_data(report), page_files(".js"));
}

}  // namespace ft
