#include "selector/plan_cache.hpp"

#include "device/fork.hpp"

namespace ft {

CachedPlan PlanCache::find(std::string_view key) {
  const std::lock_guard lock{fork_safe_mutex()};
  // A loop often asks for one plan again and again, and comparing is cheaper than hashing.
  if (!entries_.empty() && entries_.front().key == key) return entries_.front().value;
  const auto place = places_.find(key);
  if (place == places_.end()) return {};
  entries_.splice(entries_.begin(), entries_, place->second);
  return place->second->value;
}

void PlanCache::insert(std::string_view key, const CachedPlan& value) {
  std::list<Entry> evicted;  // destroyed after the lock ends, since a GPU's plan then takes it too
  const std::lock_guard lock{fork_safe_mutex()};
  const std::int64_t footprint = value.plan->footprint;
  if (places_.contains(key) || footprint > std::max(byte_limit_ / 2, byte_limit_ - bytes_)) return;
  entries_.push_front({std::string{key}, value});
  places_.emplace(entries_.front().key, entries_.begin());
  for (bytes_ += footprint; bytes_ > byte_limit_;) {
    bytes_ -= entries_.back().value.plan->footprint;
    places_.erase(entries_.back().key);
    evicted.splice(evicted.end(), entries_, std::prev(entries_.end()));
  }
}

}  // namespace ft
