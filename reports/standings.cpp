#include "reports/standings.hpp"

#include <algorithm>
#include <set>

#include "core/statistics.hpp"
#include "reports/columns.hpp"
#include "reports/pooled.hpp"

namespace ft {
namespace {

std::optional<double> ratio(std::optional<double> over, std::optional<double> under) {
  if (!(over > 0 && under > 0)) return {};
  return *over / *under;
}

std::string ratio_or_dash(std::optional<double> value) { return value ? ratio_text(*value) : "-"; }

}  // namespace

std::optional<double> Standing::gain_over_stock() const { return ratio(stock_us, time_us); }
std::optional<double> Standing::gain_over_default() const { return ratio(default_us, time_us); }
std::optional<double> Standing::floor_multiple() const { return ratio(time_us, floor_us); }

std::optional<double> Standing::gain_over_best_peer() const {
  std::optional<double> best;
  for (const auto& [peer, us] : peers_us) best = std::min(us, best.value_or(us));
  return ratio(best, time_us);
}

Mean::Mean(const std::vector<Standing>& standings, Figure figure) {
  std::vector<double> values;
  for (const Standing& standing : standings) {
    if (const auto one = (standing.*figure)()) values.push_back(*one);
  }
  count = values.size();
  if (count > 0) value = geometric_mean(values);
}

std::vector<Standing> standings_of(const std::vector<Results>& runs) {
  const PooledRuns pooled_runs{runs};
  std::map<std::string, std::map<std::string, std::vector<double>>> peers;
  for (const Results& run : runs) {
    for (const PeerTime& one : run.peers) peers[one.workload][one.peer].push_back(one.time_us);
  }
  std::vector<Standing> standings;
  std::set<std::string> seen;
  for (const Pooled& row : pooled_runs.all()) {
    if (!seen.insert(row.workload).second) continue;
    const auto time = [&](Role role) -> std::optional<double> {
      const Pooled* pooled = pooled_runs.timed(row.workload, role);
      return pooled == nullptr ? std::nullopt : std::optional{pooled->median_us()};
    };
    std::string config;
    if (const Pooled* selected = pooled_runs.find(row.workload, Role::selected))
      config = selected->failure.empty() ? selected->label : "failed";
    standings.push_back({row.workload, runs.front().device, config, time(Role::selected), time(Role::stock),
                         time(Role::default_rule), time(Role::floor)});
    for (const auto& [peer, times] : peers[row.workload]) standings.back().peers_us[peer] = median(times);
  }
  return standings;
}

Standing standing_of(const TableEntry& entry, const DeviceIdentity& device) {
  return {entry.name,     device.name,      to_string(entry.config), entry.time_us,
          entry.stock_us, entry.default_us, entry.floor_us};
}

std::string standings_text(const std::vector<Standing>& standings) {
  std::vector<Row> rows{
      {"workload", "stock us", "default us", "selected us", "floor us", "over stock", "x floor", "config"}};
  for (const Standing& s : standings) {
    rows.push_back({s.workload, time_text(s.stock_us), time_text(s.default_us), time_text(s.time_us),
                    time_text(s.floor_us), ratio_or_dash(s.gain_over_stock()),
                    ratio_or_dash(s.floor_multiple()), s.config});
  }
  rows.push_back({"geometric mean", "", "", "", "",
                  ratio_or_dash(Mean{standings, &Standing::gain_over_stock}.value),
                  ratio_or_dash(Mean{standings, &Standing::floor_multiple}.value)});
  return columns(rows, "lrrrrrrl");
}

}  // namespace ft
