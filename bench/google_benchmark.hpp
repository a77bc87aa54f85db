// Gathers the runs of several passes of Google Benchmark, to be written once, whole and in order.
#pragma once

#include <benchmark/benchmark.h>

#include <map>
#include <sstream>
#include <string>
#include <vector>

namespace ft {

class Collector final : public benchmark::BenchmarkReporter {
 public:
  Collector() { SetErrorStream(&error_text_); }

  // Runs the benchmarks that are registered, and unregisters them. Returns how many matched the filter.
  std::size_t run_registered();
  // What Google Benchmark had to say, such as why a filter is no regular expression.
  [[nodiscard]] std::string error_text() const { return error_text_.str(); }

  // These take a benchmark's name as it was registered, and do nothing where it has not run.
  void discard(const std::string& name);
  // Gives it the counter x_floor: its time over the median of `floor`.
  void add_floor_ratio(const std::string& name, const std::string& floor);

  // Through Google Benchmark's own reporters, in the order of `names`.
  [[nodiscard]] std::string json(const std::vector<std::string>& names) const;
  void display(const std::vector<std::string>& names) const;

  bool ReportContext(const Context& /*context*/) override { return true; }
  void ReportRuns(const std::vector<Run>& runs) override;

 private:
  void write(const std::vector<std::string>& names, benchmark::BenchmarkReporter& reporter) const;

  std::ostringstream error_text_;
  std::map<std::string, std::vector<Run>> runs_;
};

}  // namespace ft
