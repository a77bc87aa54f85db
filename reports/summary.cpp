#include "reports/summary.hpp"

#include <algorithm>
#include <set>

#include "core/arithmetic.hpp"
#include "reports/samples.hpp"
#include "reports/text.hpp"

namespace ft {
namespace {

std::optional<double> ratio(std::optional<double> over, std::optional<double> under) {
  if (!(over > 0 && under > 0)) return {};
  return *over / *under;
}

std::string ratio_or_dash(std::optional<double> value) { return value ? ratio_text(*value) : "-"; }

}  // namespace

std::optional<double> Summary::gain_over_stock() const { return ratio(stock_us, time_us); }
std::optional<double> Summary::gain_over_default() const { return ratio(default_us, time_us); }
std::optional<double> Summary::floor_multiple() const { return ratio(time_us, floor_us); }

std::optional<double> Summary::gain_over_best_peer() const {
  std::optional<double> best;
  for (const auto& [peer, us] : peers_us) best = std::min(us, best.value_or(us));
  return ratio(best, time_us);
}

Mean::Mean(const std::vector<Summary>& summaries, Metric metric) {
  std::vector<double> values;
  for (const Summary& summary : summaries) {
    if (const auto one = (summary.*metric)()) values.push_back(*one);
  }
  count = values.size();
  if (count > 0) value = geometric_mean(values);
}

std::vector<Summary> summaries_of(const std::vector<Results>& runs) {
  const PooledRuns pooled_runs{runs};
  std::map<std::string, std::map<std::string, std::vector<double>>> peers;
  for (const Results& run : runs) {
    for (const PeerTime& one : run.peers) peers[one.workload][one.peer].push_back(one.time_us);
  }
  std::vector<Summary> summaries;
  std::set<std::string> seen;
  for (const PooledSeries& row : pooled_runs.all()) {
    if (!seen.insert(row.workload).second) continue;
    const auto time = [&](Role role) -> std::optional<double> {
      const PooledSeries* pooled = pooled_runs.timed(row.workload, role);
      return pooled == nullptr ? std::nullopt : std::optional{pooled->median_us()};
    };
    std::string config;
    if (const PooledSeries* selected = pooled_runs.find(row.workload, Role::selected))
      config = selected->failure.empty() ? selected->label : "failed";
    summaries.push_back({row.workload, runs.front().device, config, time(Role::selected), time(Role::stock),
                         time(Role::default_rule), time(Role::floor)});
    for (const auto& [peer, times] : peers[row.workload]) summaries.back().peers_us[peer] = median(times);
  }
  return summaries;
}

Summary summary_of(const TableEntry& entry, const DeviceIdentity& device) {
  return {entry.name,     device.name,      to_string(entry.config), entry.time_us,
          entry.stock_us, entry.default_us, entry.floor_us};
}

std::string summaries_text(const std::vector<Summary>& summaries) {
  std::vector<Row> rows{
      {"workload", "stock us", "default us", "selected us", "floor us", "over stock", "x floor", "config"}};
  for (const Summary& s : summaries) {
    rows.push_back({s.workload, time_text(s.stock_us), time_text(s.default_us), time_text(s.time_us),
                    time_text(s.floor_us), ratio_or_dash(s.gain_over_stock()),
                    ratio_or_dash(s.floor_multiple()), s.config});
  }
  rows.push_back({"geometric mean", "", "", "", "",
                  ratio_or_dash(Mean{summaries, &Summary::gain_over_stock}.value),
                  ratio_or_dash(Mean{summaries, &Summary::floor_multiple}.value)});
  return columns(rows, "lrrrrrrl");
}

std::string tuning_summary(const std::vector<TableEntry>& entries) {
  std::vector<Row> rows{
      {"workload", "stock us", "default us", "tuned us", "floor us", "tuned/floor", "winner"}};
  std::vector<double> stock;
  std::vector<double> untuned;
  std::vector<double> tuned;
  for (const TableEntry& entry : entries) {
    if (entry.stock_us) stock.push_back(*entry.stock_us / entry.floor_us);
    if (entry.default_us) untuned.push_back(*entry.default_us / entry.floor_us);
    tuned.push_back(entry.time_us / entry.floor_us);
    rows.push_back({entry.name, time_text(entry.stock_us), time_text(entry.default_us),
                    time_text(entry.time_us), time_text(entry.floor_us), ratio_text(tuned.back()),
                    to_string(entry.config)});
  }
  const auto mean = [](const std::vector<double>& ratios) {
    return ratios.empty() ? "-" : ratio_text(geometric_mean(ratios));
  };
  rows.push_back({"geometric mean / floor", mean(stock), mean(untuned), mean(tuned)});
  return columns(rows, "lrrrrrl");
}

}  // namespace ft
