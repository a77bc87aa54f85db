#include "tuner/finals.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "core/arithmetic.hpp"
#include "core/errors.hpp"
#include "core/text.hpp"
#include "formats/table.hpp"

namespace ft {
namespace {

constexpr double kFinalistRatio = 1.1;
constexpr std::size_t kFinalists = 5;
constexpr std::size_t kRounds = 5;
constexpr std::size_t kFewestRounds = 3;
constexpr double kLeastNoise = 0.005;

using Times = std::map<std::size_t, std::vector<double>>;  // by finalist

// A candidate with precedence wins unless it is clearly beaten. Higher goes first, and 0 is none.
int precedence_of(const Candidate& one) { return one.is_incumbent ? 2 : one.is_default ? 1 : 0; }

class Finals {
 public:
  Finals(const Problem& problem, SearchResult swept, Evaluator& evaluator)
      : problem_{problem}, evaluator_{evaluator}, result_{std::move(swept)} {}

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
  [[nodiscard]] double time(std::size_t index) const { return *result_.measured[index].outcome.time_us; }
  [[nodiscard]] const Candidate& candidate(std::size_t index) const {
    return result_.measured[index].candidate;
  }

  [[nodiscard]] int precedence(std::size_t index) const { return precedence_of(candidate(index)); }

  [[nodiscard]] std::vector<std::size_t> pick_finalists() const {
    std::vector<std::size_t> ranked;
    for (std::size_t i = 0; i < result_.measured.size(); ++i) {
      const Measured& measured = result_.measured[i];
      if (measured.can_win() && (!measured.is_disturbed() || precedence(i) > 0)) ranked.push_back(i);
    }
    // If every time was disturbed and none has precedence, take the first candidate that passed.
    for (std::size_t i = 0; i < result_.measured.size() && ranked.empty(); ++i) {
      if (result_.measured[i].can_win()) ranked.push_back(i);
    }
    std::stable_sort(ranked.begin(), ranked.end(),
                     [&](std::size_t a, std::size_t b) { return time(a) < time(b); });
    std::vector<std::size_t> finalists;
    for (const std::size_t i : ranked) {
      const bool contends = result_.cut_short ? i == likely_winner(result_.measured) || ranked.size() == 1
                                              : finalists.size() < kFinalists &&
                                                    time(i) <= kFinalistRatio * time(ranked.front());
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
  std::optional<Times> hold_rounds(const std::vector<std::size_t>& finalists) {
    const std::string id = finalists_id(finalists);
    const std::size_t wanted = finalists.size() == 1 ? 1 : result_.cut_short ? kFewestRounds : kRounds;
    std::vector<double> floors;
    Times times;
    std::map<std::size_t, Conditions> conditions_seen;
    const auto all_timed = [&] {
      return std::ranges::all_of(finalists, [&](std::size_t i) { return times[i].size() >= wanted; });
    };
    std::size_t rounds = 0;
    for (; !all_timed() && rounds < 2 * wanted; ++rounds) {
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
    std::optional<Times> times = hold_rounds(finalists);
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
    times = hold_rounds(finalists);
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
  SearchResult result_;
};

}  // namespace

std::optional<std::size_t> likely_winner(const std::vector<Measured>& measured) {
  // The lead that a rival needs in one timing, by precedence.
  constexpr std::array kLeads{0.0, 0.01, 0.015, kClearGain + 0.01};
  std::optional<std::pair<double, std::size_t>> best;
  for (std::size_t i = 0; i < measured.size(); ++i) {
    const int precedence = precedence_of(measured[i].candidate);
    if (!measured[i].can_win() || (measured[i].is_disturbed() && precedence == 0)) continue;
    const std::pair here{*measured[i].outcome.time_us / (1 + kLeads.at(precedence)), i};
    best = std::min(best.value_or(here), here);
  }
  return best ? std::optional{best->second} : std::nullopt;
}

SearchResult hold_finals(const Problem& problem, std::vector<Measured> measured, bool cut_short,
                         Evaluator& evaluator) {
  return Finals{problem, {.measured = std::move(measured), .cut_short = cut_short}, evaluator}.decide();
}

}  // namespace ft
