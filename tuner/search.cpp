#include "tuner/search.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/arithmetic.hpp"
#include "core/errors.hpp"
#include "core/text.hpp"
#include "formats/table.hpp"

namespace ft {
namespace {

constexpr double kCutoffRatio = 1.2;  // times the best so far
constexpr double kFinalistRatio = 1.1;
constexpr std::size_t kFinalists = 5;
constexpr std::size_t kRounds = 5;
constexpr std::size_t kFewestRounds = 3;
constexpr double kLeastNoise = 0.005;
constexpr std::size_t kCompiledAhead = 16;

using Times = std::map<std::size_t, std::vector<double>>;  // by finalist

class Search {
 public:
  Search(const Problem& problem, Evaluator& evaluator, const SearchLimits& limits)
      : problem_{problem}, evaluator_{evaluator}, limits_{limits} {}

  void sweep(const std::vector<Candidate>& candidates, SweepOrder& order) {
    std::vector<bool> hinted(candidates.size());
    Trial trial{problem_, {}};
    while (const std::optional<std::size_t> index = order.next()) {
      const Candidate& candidate = candidates[*index];
      if (!candidate.required()) {
        result_.cut_short = result_.cut_short || !limits_.may_sweep(result_.measured);
        if (result_.cut_short) continue;
      }
      std::vector<Trial> hints;
      for (const std::size_t next : order.likely(result_.cut_short ? 0 : kCompiledAhead)) {
        if (!hinted[next]) hints.push_back({problem_, candidates[next].config});
        hinted[next] = true;
      }
      evaluator_.compile_ahead(hints);

      trial.config = candidate.config;
      const Measured& measured =
          result_.measured.emplace_back(Measured{candidate, evaluator_.evaluate(trial)});
      if (!can_win(measured) || is_disturbed(measured)) continue;
      order.learn(*index, *measured.outcome.time_us);
      trial.cutoff_us = std::min(trial.cutoff_us, kCutoffRatio * *measured.outcome.time_us);
    }
    // By now the disturbance may be over.
    for (Measured& measured : result_.measured) {
      if (!is_disturbed(measured) || result_.cut_short || !limits_.may_sweep(result_.measured)) continue;
      trial.config = measured.candidate.config;
      measured.outcome = evaluator_.evaluate(trial);
    }
  }

  [[nodiscard]] const std::vector<Measured>& measured() const { return result_.measured; }

  // A candidate that fails its probes drops out, and the finals are held again without it.
  SearchResult decide() {
    while (!result_.winner) {
      const std::vector<std::size_t> finalists = pick_finalists();
      if (finalists.empty()) break;
      const std::optional<std::size_t> best = pick_winner(finalists);
      if (!best) continue;
      Outcome& outcome = result_.measured[*best].outcome;
      const Outcome probed =
          evaluator_.evaluate({problem_, result_.measured[*best].candidate.config, Stage::probe});
      outcome.status = probed.status;
      outcome.reason = probed.reason;
      outcome.error = std::max(outcome.error, probed.error);
      if (probed.ok()) result_.winner = best;
    }
    for (const Measured& measured : result_.measured)
      result_.conditions = result_.conditions.with(measured.outcome.conditions);
    return std::move(result_);
  }

 private:
  static bool can_win(const Measured& measured) {
    return measured.outcome.ok() && measured.candidate.may_win;
  }

  static bool is_disturbed(const Measured& measured) { return measured.outcome.conditions.disturbed(); }

  [[nodiscard]] double time(std::size_t index) const { return *result_.measured[index].outcome.time_us; }
  [[nodiscard]] const Candidate& candidate(std::size_t index) const {
    return result_.measured[index].candidate;
  }

  // A candidate with precedence wins unless it is clearly beaten. Higher goes first, and 0 is none.
  [[nodiscard]] int precedence(std::size_t index) const {
    const Candidate& one = candidate(index);
    return one.is_incumbent ? 3 : one.is_untuned ? 2 : one.is_default ? 1 : 0;
  }

  [[nodiscard]] std::vector<std::size_t> pick_finalists() const {
    std::vector<std::size_t> ranked;
    for (std::size_t i = 0; i < result_.measured.size(); ++i) {
      const Measured& measured = result_.measured[i];
      if (can_win(measured) && (!is_disturbed(measured) || precedence(i) > 0)) ranked.push_back(i);
    }
    // If every time was disturbed and none has precedence, take the first candidate that passed.
    for (std::size_t i = 0; i < result_.measured.size() && ranked.empty(); ++i) {
      if (can_win(result_.measured[i])) ranked.push_back(i);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](std::size_t a, std::size_t b) { return time(a) < time(b); });
    std::vector<std::size_t> finalists;
    for (const std::size_t i : ranked) {
      const bool contends = finalists.size() < kFinalists && time(i) <= kFinalistRatio * time(ranked.front());
      if (contends || precedence(i) > 0) finalists.push_back(i);
    }
    return finalists;
  }

  // Identifies this set of finalists in the journal. It covers their sweep times, so the finals are held
  // again whenever one of them was swept again.
  [[nodiscard]] std::string finalists_id(const std::vector<std::size_t>& finalists) const {
    std::string text;
    for (const std::size_t i : finalists) {
      text += fmt::format("{} {} ", to_string(result_.measured[i].candidate.config), time(i));
    }
    return digest(text).substr(0, 12);
  }

  // Times the finalists and the floor in rounds, which spreads any drift over all of them. A disturbed time
  // is left out, and further rounds make up for it. None where a finalist failed.
  std::optional<Times> hold_finals(const std::vector<std::size_t>& finalists, std::size_t fewest_rounds) {
    const std::string id = finalists_id(finalists);
    const std::size_t wanted = finalists.size() > 1 ? kRounds : 1;
    std::vector<double> floors;
    Times times;
    std::map<std::size_t, Conditions> conditions_seen;
    const auto all_timed = [&] {
      return std::ranges::all_of(finalists, [&](std::size_t i) { return times[i].size() >= wanted; });
    };
    std::size_t rounds = 0;
    for (; !all_timed() && rounds < 2 * wanted && (rounds < fewest_rounds || limits_.may_repeat());
         ++rounds) {
      const std::string round = fmt::format("{}/{}", id, rounds + 1);
      const Outcome floor = evaluator_.evaluate({.problem = problem_, .stage = Stage::floor, .round = round});
      if (!floor.ok()) throw DeviceError{"the copy floor could not be timed: " + floor.reason};
      if (!floor.conditions.disturbed()) floors.push_back(*floor.time_us);
      result_.floor_us = floors.empty() ? *floor.time_us : median(floors);
      for (const std::size_t i : finalists) {
        const Outcome outcome = evaluator_.evaluate(
            {.problem = problem_, .config = candidate(i).config, .stage = Stage::final, .round = round});
        if (!outcome.ok()) {
          result_.measured[i].outcome = outcome;
          return {};
        }
        conditions_seen[i] = conditions_seen[i].with(outcome.conditions);
        if (!outcome.conditions.disturbed()) times[i].push_back(*outcome.time_us);
      }
    }
    for (const std::size_t i : finalists) {
      Outcome& outcome = result_.measured[i].outcome;
      const bool enough = times[i].size() >= std::min({rounds, wanted, kFewestRounds});
      outcome.conditions = enough ? Conditions{.unknown = conditions_seen[i].unknown} : conditions_seen[i];
      if (enough) outcome.time_us = median(times[i]);
      if (!enough) times.erase(i);
    }
    return times;
  }

  // Whether the challenger is faster by more than the noise and by more than the fraction `least`, in both
  // its median and its best time. False where either has no undisturbed times.
  static bool beats(const Times& times, std::size_t challenger, std::size_t defender, double least) {
    if (!times.contains(challenger) || !times.contains(defender)) return false;
    const std::vector<double>& fast = times.at(challenger);
    const std::vector<double>& slow = times.at(defender);
    return median(slow) - median(fast) > std::max(spread(slow) + spread(fast), least * median(fast)) &&
           std::ranges::min(slow) > (1 + least) * std::ranges::min(fast);
  }

  // None where a finalist failed.
  std::optional<std::size_t> pick_winner(std::vector<std::size_t> finalists) {
    std::optional<Times> times = hold_finals(finalists, 1);
    if (!times) return {};
    std::size_t winner = std::ranges::min(finalists, {}, [&](std::size_t i) {
      return std::pair{!times->contains(i), time(i)};
    });
    std::erase_if(finalists, [&](std::size_t i) { return precedence(i) == 0; });
    std::ranges::sort(finalists, {}, [&](std::size_t i) { return precedence(i); });
    if (std::ranges::any_of(finalists, [&](std::size_t i) { return !times->contains(i); }))
      return finalists.back();
    const std::size_t fastest = winner;
    for (const std::size_t defender : finalists) {
      if (!beats(*times, fastest, defender, kLeastNoise)) winner = defender;
    }
    if (finalists.empty() || !candidate(finalists.back()).is_incumbent) return winner;

    // The fastest of several may just have been lucky, so it must beat the incumbent a second time.
    const std::size_t incumbent = finalists.back();
    if (!beats(*times, winner, incumbent, kClearGain)) return incumbent;
    if (precedence(winner) == 0) finalists.push_back(winner);
    times = hold_finals(finalists, kFewestRounds);
    if (!times) return {};
    return beats(*times, winner, incumbent, kClearGain) ? winner : incumbent;
  }

  // The median distance from the median.
  static double spread(std::vector<double> values) {
    const double middle = median(values);
    for (double& value : values) value = std::abs(value - middle);
    return median(values);
  }

  const Problem& problem_;
  Evaluator& evaluator_;
  const SearchLimits& limits_;
  SearchResult result_;
};

}  // namespace

SearchResult search(const Problem& problem, const std::vector<Candidate>& candidates, SweepOrder order,
                    Evaluator& evaluator, const SearchLimits& limits) {
  Search search{problem, evaluator, limits};
  search.sweep(candidates, order);
  return search.decide();
}

std::vector<Measured> sweep(const Problem& problem, const std::vector<Candidate>& candidates,
                            SweepOrder order, Evaluator& evaluator) {
  const SearchLimits no_limits;
  Search search{problem, evaluator, no_limits};
  search.sweep(candidates, order);
  return search.measured();
}

}  // namespace ft
