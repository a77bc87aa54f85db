#include "selector/plan_cache.hpp"

namespace ft {

std::shared_ptr<const SelectedPlan> PlanCache::find(std::string_view key) {
  const std::lock_guard lock{mutex_};
  // A loop often asks for one plan again and again, and comparing is cheaper than hashing.
  if (!entries_.empty() && entries_.front().key == key) return entries_.front().plan;
  const auto place = places_.find(key);
  if (place == places_.end()) return nullptr;
  entries_.splice(entries_.begin(), entries_, place->second);
  return place->second->plan;
}

void PlanCache::insert(std::string_view key, std::shared_ptr<const SelectedPlan> plan) {
  const std::lock_guard lock{mutex_};
  if (places_.contains(key)) return;
  bytes_ += plan->footprint;
  entries_.push_front({std::string{key}, std::move(plan)});
  places_.emplace(entries_.front().key, entries_.begin());
  while (bytes_ > byte_limit_) {
    bytes_ -= entries_.back().plan->footprint;
    places_.erase(entries_.back().key);
    entries_.pop_back();
  }
}

}  // namespace ft
