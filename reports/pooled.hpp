// Several runs of the same code, gathered by benchmark.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "formats/results.hpp"

namespace ft {

struct Pooled {
  std::string name;
  std::string workload;
  Role role = Role::selected;
  std::string label;
  std::string failure;                    // from any run
  std::vector<std::vector<double>> runs;  // microseconds; no list is empty

  // Over all repetitions. It has not failed.
  [[nodiscard]] double median_us() const;
};

class PooledRuns {
 public:
  explicit PooledRuns(const std::vector<Results>& runs);

  // In the order in which they first appear.
  [[nodiscard]] const std::vector<Pooled>& all() const { return all_; }
  // Null where there is none.
  [[nodiscard]] const Pooled* find(const std::string& workload, Role role) const;
  // Null also where it failed.
  [[nodiscard]] const Pooled* timed(const std::string& workload, Role role) const;

 private:
  std::vector<Pooled> all_;
  std::map<std::pair<std::string, Role>, std::size_t> places_;
};

}  // namespace ft
