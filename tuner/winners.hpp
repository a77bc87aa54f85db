// The winners so far, from which the search of a similar problem starts.
#pragma once

#include <deque>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/config.hpp"
#include "core/problem.hpp"

namespace ft {

class Winners {
 public:
  void add(const Problem& problem, const Config& config);
  // Those of the nearest few problems of the same class.
  [[nodiscard]] std::vector<Config> near(const Problem& problem) const;

 private:
  struct Winner {
    std::vector<double> features;
    Config config;
  };

  std::unordered_map<std::string, std::deque<Winner>> by_class_;
};

}  // namespace ft
