// Results with times that a test chooses, and seeded noise.
#pragma once

#include <random>
#include <string>

#include "formats/results.hpp"

namespace ft {

class MadeResults {
 public:
  // Workloads w0, w1, ... of 100 us, each with a floor of 80 us and a stock of 400 us.
  explicit MadeResults(unsigned seed, int workloads = 25, int repetitions = 20, double noise = 0.005)
      : engine_{seed} {
    results_ = {.file = "run" + std::to_string(seed), .device = "GPU"};
    for (int i = 0; i < workloads; ++i) {
      for (const auto& [role, time] :
           {std::pair{Role::selected, 100.0}, {Role::floor, 80.0}, {Role::stock, 400.0}}) {
        const std::string workload = "w" + std::to_string(i);
        Series& series = results_.series.emplace_back(Series{workload, workload, role});
        for (int r = 0; r < repetitions; ++r) series.times_us.push_back(time * factor(noise));
      }
    }
  }

  Series& row(const std::string& workload, Role role = Role::selected) {
    return *std::find_if(results_.series.begin(), results_.series.end(),
                         [&](const Series& s) { return s.workload == workload && s.role == role; });
  }

  MadeResults& scale(const std::string& workload, double by, Role role = Role::selected) {
    for (double& time : row(workload, role).times_us) time *= by;
    return *this;
  }

  MadeResults& scale_all(double by) {
    for (Series& series : results_.series) scale(series.workload, by, series.role);
    return *this;
  }

  // Moves each row by an amount of its own, as another process's memory layout does.
  MadeResults& drift(double deviation) {
    for (Series& series : results_.series) scale(series.workload, factor(deviation), series.role);
    return *this;
  }

  Results& get() { return results_; }

 private:
  double factor(double deviation) { return std::exp(deviation * normal_(engine_)); }

  std::mt19937_64 engine_;
  std::normal_distribution<double> normal_;
  Results results_;
};

}  // namespace ft
