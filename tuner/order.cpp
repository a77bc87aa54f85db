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
constexpr int kMostFaults = 3;          // each costs a new worker, or a whole timeout
constexpr double kStepCost = 0.05;      // the guessed loss in log time from doubling one tunable
constexpr double kWorstLogRatio = 1.4;  // candidates guessed to take over four times the best are left out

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

SweepOrder::SweepOrder(const std::vector<Candidate>& candidates, const SearchOptions& options)
    : candidates_{candidates}, options_{options}, taken_(candidates.size()), guesses_(candidates.size()) {
  if (options.strategy == Strategy::exhaustive) options_.limit = candidates.size();
  for (std::size_t i = 0; i < candidates.size(); ++i) {
    if (candidates[i].is_default || candidates[i].is_stock) take(i);
  }
  if (options.strategy == Strategy::local) {
    std::set<std::string> families;
    for (std::size_t i = 0; i < candidates.size(); ++i) {
      if (!families.insert(candidates[i].config.family).second) continue;
      if (is_users(candidates[i].config)) options_.limit += options.limit / 2;
      take(i);
    }
    const std::size_t opening = count_ + kSpreadSamples;
    for (std::size_t i = 0; i < candidates.size() && count_ < opening; ++i) {
      if (candidates[i].may_win) take(i);
    }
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

void SweepOrder::suggest(const std::vector<Config>& seeds) {
  if (options_.strategy != Strategy::local) return;
  for (const Config& seed : seeds) {
    std::optional<std::pair<double, std::size_t>> nearest;
    for (std::size_t i = 0; i < candidates_.size(); ++i) {
      if (candidates_[i].config.family != seed.family || !candidates_[i].may_win) continue;
      const std::pair here{distance(seed.parameters, candidates_[i].config.parameters), i};
      nearest = std::min(nearest.value_or(here), here);
    }
    if (!nearest) continue;
    take(nearest->second);
    // Once the default has its time, nothing is more promising.
    const auto place = std::ranges::find(queue_, nearest->second);
    if (best_ && place != queue_.end()) std::rotate(queue_.begin(), place, place + 1);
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
  // A user wants the best of their own family, however slow it is. So it competes as if it were in the lead.
  const auto guess = [&](std::size_t i) {
    const auto own = users_best_.find(candidates_[i].config.family);
    return guesses_[i].value_or(worst) - (own == users_best_.end() ? 0 : own->second - *best_);
  };
  std::vector<std::size_t> ranked;
  for (std::size_t i = 0; i < candidates_.size(); ++i) {
    if (!taken_[i] && candidates_[i].may_win && guess(i) <= worst && !is_given_up(i)) ranked.push_back(i);
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [&](std::size_t a, std::size_t b) { return guess(a) < guess(b); });
  ranked.resize(std::min(ranked.size(), options_.limit - count_));
  return ranked;
}

bool SweepOrder::is_given_up(std::size_t index) const {
  const auto faults = faults_.find(candidates_[index].config.family);
  return options_.strategy == Strategy::local && faults != faults_.end() && faults->second >= kMostFaults &&
         !candidates_[index].required();
}

void SweepOrder::choose(std::size_t count) {
  if (queue_.size() >= count) return;
  for (const std::size_t index : promising()) {
    if (queue_.size() < count) take(index);
  }
}

std::optional<std::size_t> SweepOrder::next() {
  std::erase_if(queue_, [&](std::size_t i) { return is_given_up(i); });
  // At most two at a time, so that one fast candidate's neighbours do not fill the whole queue.
  choose(std::min(options_.ahead, queue_.size() + 2));
  // The incumbent comes last, so that the path is the same before and after the table is written.
  for (std::size_t i = 0; i < candidates_.size() && queue_.empty(); ++i) {
    if (candidates_[i].required()) take(i);
  }
  if (queue_.empty()) return {};
  const std::size_t index = queue_.front();
  queue_.pop_front();
  return index;
}

void SweepOrder::learn(std::size_t index, const Outcome& outcome) {
  int& faults = faults_[candidates_[index].config.family];
  faults = outcome.may_be_transient() || outcome.status == Status::bad_write ? faults + 1 : 0;
  if (count_ >= options_.limit || !outcome.ok() || !candidates_[index].may_win ||
      outcome.conditions.disturbed())
    return;
  const double time = std::log(*outcome.time_us);
  best_ = std::min(best_.value_or(time), time);
  const Config& measured = candidates_[index].config;
  if (is_users(measured)) {
    double& own = users_best_.try_emplace(measured.family, time).first->second;
    own = std::min(own, time);
  }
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
  std::erase_if(winners, [features = problem.features()](const Winner& w) { return w.features == features; });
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
