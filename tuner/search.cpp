#include "tuner/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/errors.hpp"
#include "core/statistics.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

constexpr double kClearLoser = 1.2;  // times the best so far
constexpr double kContender = 1.1;
constexpr std::size_t kFinalists = 5;
constexpr int kRounds = 5;
constexpr double kLeastNoise = 0.005;
constexpr std::size_t kCompiledAhead = 16;

class Search {
 public:
  Search(const Problem& problem, Evaluator& evaluator, const Pace& pace)
      : problem_{problem}, evaluator_{evaluator}, pace_{pace} {}

  void sweep(const std::vector<Candidate>& candidates, Order& order) {
    std::vector<bool> hinted(candidates.size());
    Trial trial{problem_, {}};
    while (const std::optional<std::size_t> index = order.next()) {
      const Candidate& candidate = candidates[*index];
      if (!candidate.required()) {
        result_.cut_short = result_.cut_short || !pace_.may_sweep(result_.measured);
        if (result_.cut_short) continue;
      }
      std::vector<Trial> hints;
      for (const std::size_t next : order.likely(result_.cut_short ? 0 : kCompiledAhead)) {
        if (!hinted[next]) hints.push_back({problem_, candidates[next].config});
        hinted[next] = true;
      }
      evaluator_.expect(hints);

      trial.config = candidate.config;
      const Measured& measured =
          result_.measured.emplace_back(Measured{candidate, evaluator_.evaluate(trial)});
      if (!can_win(measured)) continue;
      order.learn(*index, *measured.outcome.time_us);
      trial.cutoff_us = std::min(trial.cutoff_us, kClearLoser * *measured.outcome.time_us);
    }
  }

  [[nodiscard]] const std::vector<Measured>& measured() const { return result_.measured; }

  // A candidate that fails its probes drops out, and the finals are held again without it.
  SearchResult decide() {
    while (!result_.winner) {
      const std::vector<std::size_t> finalists = pick_finalists();
      if (finalists.empty()) break;
      const std::optional<std::size_t> best = hold_finals(finalists);
      if (!best) continue;
      Outcome& outcome = result_.measured[*best].outcome;
      const Outcome probed =
          evaluator_.evaluate({problem_, result_.measured[*best].candidate.config, Stage::probe});
      outcome.status = probed.status;
      outcome.reason = probed.reason;
      outcome.error = std::max(outcome.error, probed.error);
      if (probed.ok()) result_.winner = best;
    }
    return std::move(result_);
  }

 private:
  static bool can_win(const Measured& measured) {
    return measured.outcome.ok() && measured.candidate.may_win;
  }

  [[nodiscard]] double time(std::size_t index) const { return *result_.measured[index].outcome.time_us; }

  [[nodiscard]] std::vector<std::size_t> pick_finalists() const {
    std::vector<std::size_t> ranked;
    for (std::size_t i = 0; i < result_.measured.size(); ++i) {
      if (can_win(result_.measured[i])) ranked.push_back(i);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](std::size_t a, std::size_t b) { return time(a) < time(b); });
    std::vector<std::size_t> finalists;
    for (const std::size_t i : ranked) {
      const bool contends = finalists.size() < kFinalists && time(i) <= kContender * time(ranked.front());
      if (contends || result_.measured[i].candidate.is_default) finalists.push_back(i);
    }
    return finalists;
  }

  // A finalist that was swept anew, as after a change to its source, has another time and so another field.
  [[nodiscard]] std::string name_of_field(const std::vector<std::size_t>& finalists) const {
    std::string text;
    for (const std::size_t i : finalists) {
      text += fmt::format("{} {} ", to_string(result_.measured[i].candidate.config), time(i));
    }
    return digest(text).substr(0, 12);
  }

  // Taking turns spreads any drift over all of them, and over the floor. None where one of them failed.
  std::optional<std::size_t> hold_finals(const std::vector<std::size_t>& finalists) {
    std::vector<double> floors;
    std::map<std::size_t, std::vector<double>> times;
    const std::string field = name_of_field(finalists);
    const int rounds = finalists.size() > 1 ? kRounds : 1;
    for (int round = 1; round <= rounds && (round == 1 || pace_.may_repeat()); ++round) {
      const std::string heat = fmt::format("{}/{}", field, round);
      const Outcome floor = timed({.problem = problem_, .stage = Stage::floor, .heat = heat});
      if (!floor.ok()) throw DeviceError{"the copy floor could not be timed: " + floor.reason};
      floors.push_back(*floor.time_us);
      for (const std::size_t i : finalists) {
        const Outcome outcome = timed({.problem = problem_,
                                       .config = result_.measured[i].candidate.config,
                                       .stage = Stage::final,
                                       .heat = heat});
        if (!outcome.ok()) {
          result_.measured[i].outcome = outcome;
          return {};
        }
        times[i].push_back(*outcome.time_us);
      }
    }
    result_.floor_us = median(floors);
    for (const std::size_t i : finalists) result_.measured[i].outcome.time_us = median(times[i]);

    const std::size_t best = *std::min_element(
        finalists.begin(), finalists.end(), [&](std::size_t a, std::size_t b) { return time(a) < time(b); });
    for (const std::size_t i : finalists) {
      const double noise = std::max(spread(times[i]) + spread(times[best]), kLeastNoise * time(best));
      if (result_.measured[i].candidate.is_default && time(i) - time(best) <= noise) return i;
    }
    return best;
  }

  Outcome timed(const Trial& trial) {
    Outcome outcome = evaluator_.evaluate(trial);
    result_.conditions.throttled |= outcome.conditions.throttled;
    result_.conditions.other_processes =
        std::max(result_.conditions.other_processes, outcome.conditions.other_processes);
    return outcome;
  }

  // The median distance from the median.
  static double spread(std::vector<double> values) {
    const double middle = median(values);
    for (double& value : values) value = std::abs(value - middle);
    return median(values);
  }

  const Problem& problem_;
  Evaluator& evaluator_;
  const Pace& pace_;
  SearchResult result_;
};

}  // namespace

SearchResult search(const Problem& problem, const std::vector<Candidate>& candidates, Order order,
                    Evaluator& evaluator, const Pace& pace) {
  Search search{problem, evaluator, pace};
  search.sweep(candidates, order);
  return search.decide();
}

std::vector<Measured> sweep(const Problem& problem, const std::vector<Candidate>& candidates, Order order,
                            Evaluator& evaluator) {
  const Pace unhurried;
  Search search{problem, evaluator, unhurried};
  search.sweep(candidates, order);
  return search.measured();
}

}  // namespace ft
