// The data of the page's charts. Candidates are many, so each is a bare list of numbers.

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <map>

#include "core/text.hpp"
#include "formats/json.hpp"
#include "reports/page.hpp"

namespace ft {
namespace {

using Texts = std::vector<std::string>;

std::string list(const Texts& items) { return "[" + join(items, ",") + "]"; }

std::string number(std::optional<double> value) {
  return value && std::isfinite(*value) ? fmt::format("{:.4g}", *value) : "null";
}

// With no "<", so that no text can end the script element.
std::string text(std::string_view value) { return join(split(one_line(OrderedJson(value)), '<'), "\\u003c"); }

// [workload, device, time, default, stock, floor, [[peer, time]...]]
std::string standing_data(const Standing& s) {
  Texts peers;
  for (const auto& [peer, us] : s.peers_us) peers.push_back(list({text(peer), number(us)}));
  return list({text(s.workload), text(s.device), number(s.time_us), number(s.default_us), number(s.stock_us),
               number(s.floor_us), list(peers)});
}

// [family, tunable...], each listed once for the whole page.
class Families {
 public:
  std::size_t index_of(const Config& config) {
    Texts names{config.family};
    for (const auto& parameter : config.parameters) names.push_back(parameter.first);
    const auto [place, is_new] = places_.try_emplace(names, lists_.size());
    if (is_new) {
      for (std::string& name : names) name = text(name);
      lists_.push_back(list(names));
    }
    return place->second;
  }

  [[nodiscard]] std::string data() const { return list(lists_); }

 private:
  std::map<Texts, std::size_t> places_;
  Texts lists_;
};

// A candidate is [family, status, time, error, value...], and a mark is a candidate's index.
std::string sweep_data(const Sweep& sweep, Families& families) {
  constexpr std::size_t kLongestReason = 240;
  Texts candidates;
  std::map<Status, std::string> examples;
  for (const Sweep::Candidate& c : sweep.candidates()) {
    Texts row{std::to_string(families.index_of(c.config)), std::to_string(static_cast<int>(c.status)),
              number(c.time_us()), number(c.error)};
    for (const auto& parameter : c.config.parameters) row.push_back(std::to_string(parameter.second));
    candidates.push_back(list(row));
    if (c.status != Status::ok) examples.try_emplace(c.status, c.reason.substr(0, kLongestReason));
  }
  Texts reasons;
  for (const auto& [status, reason] : examples)
    reasons.push_back(list({text(name_of(status)), text(reason)}));
  const auto mark = [&](const Sweep::Candidate* c) {
    return c == nullptr ? "null" : std::to_string(c - sweep.candidates().data());
  };
  const Sweep::Candidate* winner = sweep.find(sweep.winner);
  return fmt::format(
      R"({{"workload":{},"device":{},"floor":{},"marks":{{"{}":{},"default":{},"stock":{}}},"reasons":{},"candidates":{}}})",
      text(sweep.workload), text(sweep.device), number(sweep.standing().floor_us),
      winner == nullptr ? "fastest" : "winner", mark(winner == nullptr ? sweep.fastest() : winner),
      mark(sweep.default_rule()), mark(sweep.stock()), list(reasons), list(candidates));
}

// A series is [workload, time at each point...].
std::string trend_data(const History& history) {
  Texts points;
  std::vector<Texts> series;
  std::map<std::string, std::size_t> places;
  for (const Point& point : history.points) {
    const Results& run = point.runs.back();
    points.push_back(list({text(point.name), text(run.about("commit")), text(run.about("date"))}));
    for (const Standing& standing : standings_of(point.runs)) {
      const auto [place, is_new] = places.try_emplace(standing.workload, series.size());
      if (is_new) series.emplace_back(history.points.size() + 1, "null").front() = text(standing.workload);
      series[place->second][points.size()] = number(standing.time_us);
    }
  }
  Texts rows;
  for (const Texts& row : series) rows.push_back(list(row));
  return fmt::format(R"({{"device":{},"points":{},"series":{}}})", text(history.device), list(points),
                     list(rows));
}

}  // namespace

std::string chart_data(const Evidence& evidence) {
  Texts statuses;
  Texts standings;
  Texts sweeps;
  Texts trends;
  Families families;
  for (const std::string_view status : kStatusNames) statuses.push_back(text(status));
  for (const Standing& standing : evidence.standings) standings.push_back(standing_data(standing));
  for (const Sweep& sweep : evidence.sweeps) sweeps.push_back(sweep_data(sweep, families));
  for (const History& history : evidence.histories) {
    if (history.points.size() > 1) trends.push_back(trend_data(history));
  }
  return fmt::format(R"({{"statuses":{},"families":{},"standings":{},"sweeps":{},"trends":{}}})",
                     list(statuses), families.data(), list(standings), list(sweeps), list(trends));
}

}  // namespace ft
