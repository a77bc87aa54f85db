// The plans that a selector has made, by the bytes of the request, within a limit on their memory.
#pragma once

#include <list>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>

#include "selector/selector.hpp"

namespace ft {

// Safe from many threads. The plan used longest ago leaves first; its holders keep it alive.
class PlanCache {
 public:
  explicit PlanCache(std::int64_t byte_limit) : byte_limit_{byte_limit} {}

  // Null where there is none.
  [[nodiscard]] std::shared_ptr<const SelectedPlan> find(std::string_view key);
  void insert(std::string_view key, std::shared_ptr<const SelectedPlan> plan);

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<const SelectedPlan> plan;
  };

  const std::int64_t byte_limit_;
  std::mutex mutex_;
  std::int64_t bytes_ = 0;
  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> places_;
};

}  // namespace ft
