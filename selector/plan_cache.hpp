// The plans that a selector has made, by the bytes of the request, within a limit on their memory.
#pragma once

#include <list>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>

#include "selector/recorder.hpp"
#include "selector/selector.hpp"

namespace ft {

struct CachedPlan {
  std::shared_ptr<const SelectedPlan> plan;
  Recorder::Count* runs = nullptr;  // with FIRTUNE_RECORD
};

// Safe from many threads, and across a fork. The plan used longest ago leaves first; its holders keep it
// alive.
class PlanCache {
 public:
  explicit PlanCache(std::int64_t byte_limit) : byte_limit_{byte_limit} {}

  // Its plan is null where there is none.
  [[nodiscard]] CachedPlan find(std::string_view key);
  // A plan of more than half the limit is kept only where there is room, and pushes out no other.
  void insert(std::string_view key, const CachedPlan& value);

 private:
  struct Entry {
    std::string key;
    CachedPlan value;
  };

  const std::int64_t byte_limit_;
  std::int64_t bytes_ = 0;
  std::list<Entry> entries_;  // the latest first
  std::unordered_map<std::string_view, std::list<Entry>::iterator> places_;
};

}  // namespace ft
