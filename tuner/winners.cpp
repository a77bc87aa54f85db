#include "tuner/winners.hpp"

#include <algorithm>

#include "selector/neighbours.hpp"

namespace ft {

void Winners::add(const Problem& problem, const Config& config) {
  constexpr std::size_t kRemembered = 500;  // per class, so that a long run does not slow down
  std::deque<Winner>& winners = by_class_[problem.class_label()];
  winners.push_back({problem.features(), config});
  if (winners.size() > kRemembered) winners.pop_front();
}

std::vector<Config> Winners::near(const Problem& problem) const {
  constexpr std::size_t kSeeds = 3;
  const auto kin = by_class_.find(problem.class_label());
  if (kin == by_class_.end()) return {};
  const std::vector<double> features = problem.features();
  std::vector<std::pair<double, std::size_t>> ranked;
  for (const Winner& winner : kin->second) {
    ranked.emplace_back(squared_distance(winner.features, features), ranked.size());
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<Config> seeds;
  for (std::size_t i = 0; i < std::min(kSeeds, ranked.size()); ++i) {
    seeds.push_back(kin->second[ranked[i].second].config);
  }
  return seeds;
}

}  // namespace ft
