#include "reports/pooled.hpp"

#include "core/statistics.hpp"

namespace ft {

double Pooled::median_us() const {
  std::vector<double> times;
  for (const std::vector<double>& run : runs) times.insert(times.end(), run.begin(), run.end());
  return median(times);
}

PooledRuns::PooledRuns(const std::vector<Results>& runs) {
  for (const Results& run : runs) {
    for (const Series& series : run.series) {
      const auto [place, is_new] = places_.try_emplace({series.workload, series.role}, all_.size());
      if (is_new) all_.push_back({series.name, series.workload, series.role, series.label});
      Pooled& pooled = all_[place->second];
      if (!series.failure.empty()) pooled.failure = series.failure;
      if (!series.times_us.empty()) pooled.runs.push_back(series.times_us);
    }
  }
}

const Pooled* PooledRuns::find(const std::string& workload, Role role) const {
  const auto place = places_.find({workload, role});
  return place == places_.end() ? nullptr : &all_[place->second];
}

const Pooled* PooledRuns::timed(const std::string& workload, Role role) const {
  const Pooled* pooled = find(workload, role);
  return pooled != nullptr && pooled->failure.empty() ? pooled : nullptr;
}

}  // namespace ft
