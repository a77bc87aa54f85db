#include "tuner/order.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "core/text.hpp"
#include "selector/lookup.hpp"

namespace ft {
namespace {

// Starting points from all over the space, in case the defaults are in a slow region.
constexpr std::size_t kSpreadSamples = 6;
constexpr std::size_t kChosenAhead = 8;  // so that these compile while others are measured
constexpr double kStepCost = 0.05;       // the guessed loss in log time from doubling one tunable
constexpr double kWorstLogRatio = 1.4;   // candidates guessed to take over four times the best are left out

// The distance between two points of one family, in doublings. A long step on one axis counts for less than
// short ones on several.
double distance(const Parameters& a, const Parameters& b) {
  double sum = 0;
  for (const auto& [name, value] : a) {
    const auto other = b.find(name);
    if (other == b.end() || other->second == value) continue;
    sum += std::pow(std::abs(std::log2(std::max<double>(value, 0.5) / std::max<double>(other->second, 0.5))),
                    0.7);
  }
  return sum;
}

}  // namespace

SweepOrder::SweepOrder(const std::vector<Candidate>& candidates, const SearchOptions& options,
                       const std::vector<Config>& seeds)
    : candidates_{candidates}, options_{options}, taken_(candidates.size()), guesses_(candidates.size()) {
  if (options.strategy == Strategy::exhaustive) options_.limit = candidates.size();
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].is_default || candidates[i].is_stock) take(i);
  }
  if (options.strategy == Strategy::local) {
    queue_starting_points(seeds);
    return;
  }
  std::vector<std::pair<std::string, std::size_t>> rest;
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    const std::string key = fmt::format("{} {}", options.seed, to_string(candidates[i].config));
    rest.emplace_back(options.strategy == Strategy::random ? digest(key) : "", i);
  }
  std::sort(rest.begin(), rest.end());
  for (const auto& drawn : rest) take(drawn.second);
}

void SweepOrder::queue_starting_points(const std::vector<Config>& seeds) {
  std::set<std::string> families;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (families.insert(candidates_[i].config.family).second) take(i);
  }
  for (const Config& seed : seeds) {
    std::optional<std::pair<double, std::size_t>> nearest;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (candidates_[i].config.family != seed.family || !candidates_[i].may_win) continue;
      const std::pair here{distance(seed.parameters, candidates_[i].config.parameters), i};
      nearest = std::min(nearest.value_or(here), here);
    }
    if (nearest) take(nearest->second);
  }
  const std::size_t opening = count_ + kSpreadSamples;
  for (std::size_t i = 0; i < candidates_.size() && count_ < opening; ++i) {
    if (candidates_[i].may_win) take(i);
  }
}

void SweepOrder::take(std::size_t index) {
  if (taken_[index] || (count_ >= options_.limit && !candidates_[index].required())) return;
  taken_[index] = true;
  ++count_;
  queue_.push_back(index);
}

std::vector<std::size_t> SweepOrder::promising() const {
  if (count_ >= options_.limit) return {};
  // Where nothing of a family has passed yet, its other candidates are still measured, but last.
  const double worst = best_.value_or(0) + kWorstLogRatio;
  const auto guess = [&](std::size_t i) { return guesses_[i].value_or(worst); };
  std::vector<std::size_t> ranked;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (!taken_[i] && candidates_[i].may_win && guess(i) <= worst) ranked.push_back(i);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](std::size_t a, std::size_t b) { return guess(a) < guess(b); });
  ranked.resize(std::min(ranked.size(), options_.limit - count_));
  return ranked;
}

std::optional<std::size_t> SweepOrder::next() {
  if (queue_.size() < kChosenAhead) {
    // Two at a time, so that one fast candidate's neighbours do not fill the whole queue.
    const std::vector<std::size_t> ranked = promising();
    for (std::size_t i = 0; i < std::min<std::size_t>(ranked.size(), 2); ++i) take(ranked[i]);
  }
  // The other required ones come last, so that the path is the same before and after the table is written.
  for (std::size_t i = 0; i < candidates_.size() && queue_.empty(); ++i) {
    if (candidates_[i].required()) take(i);
  }
  if (queue_.empty()) return {};
  const std::size_t index = queue_.front();
  queue_.pop_front();
  return index;
}

void SweepOrder::learn(std::size_t index, double time_us) {
  if (count_ >= options_.limit) return;
  const double time = std::log(time_us);
  best_ = std::min(best_.value_or(time), time);
  const Config& measured = candidates_[index].config;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (taken_[i] || candidates_[i].config.family != measured.family) continue;
    const double guess = time + kStepCost * distance(measured.parameters, candidates_[i].config.parameters);
    guesses_[i] = std::min(guesses_[i].value_or(guess), guess);
  }
}

std::vector<std::size_t> SweepOrder::likely(std::size_t count) const {
  std::vector<std::size_t> result{queue_.begin(), queue_.begin() + std::min(count, queue_.size())};
  if (!best_ || result.size() == count) return result;
  const std::vector<std::size_t> ranked = promising();
  result.insert(result.end(), ranked.begin(),
                ranked.begin() + std::min(ranked.size(), count - result.size()));
  return result;
}

void PastWinners::add(const Problem& problem, const Config& config) {
  constexpr std::size_t kRemembered = 500;  // per class, so that a long run does not slow down
  std::deque<Winner>& winners = by_class_[problem.class_label()];
  winners.push_back({problem.features(), config});
  if (winners.size() > kRemembered) winners.pop_front();
}

std::vector<Config> PastWinners::near(const Problem& problem) const {
  constexpr std::size_t kSeeds = 3;
  const auto same_class = by_class_.find(problem.class_label());
  if (same_class == by_class_.end()) return {};
  const std::vector<double> features = problem.features();
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const Winner& winner : same_class->second) {
    ranked.emplace_back(squared_distance(winner.features, features), ranked.size());
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<Config> seeds;
  for (std::size_t i = 0; i < std::min(kSeeds, ranked.size()); ++i) {
    seeds.push_back(same_class->second[ranked[i].second].config);
  }
  return seeds;
}

}  // namespace ft
