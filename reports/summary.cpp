#include "reports/summary.hpp"

#include "core/statistics.hpp"
#include "reports/columns.hpp"

namespace ft {

std::string tuning_summary(const std::vector<TableEntry>& entries) {
  std::vector<Row> rows{
      {"workload", "stock us", "default us", "tuned us", "floor us", "tuned/floor", "winner"}};
  std::vector<double> stock;
  std::vector<double> untuned;
  std::vector<double> tuned;
  for (const TableEntry& entry : entries) {
    if (entry.stock_us) stock.push_back(*entry.stock_us / entry.floor_us);
    if (entry.default_us) untuned.push_back(*entry.default_us / entry.floor_us);
    tuned.push_back(entry.time_us / entry.floor_us);
    rows.push_back({entry.name, time_text(entry.stock_us), time_text(entry.default_us),
                    time_text(entry.time_us), time_text(entry.floor_us), ratio_text(tuned.back()),
                    to_string(entry.config)});
  }
  const auto mean = [](const std::vector<double>& ratios) {
    return ratios.empty() ? "-" : ratio_text(geometric_mean(ratios));
  };
  rows.push_back({"geometric mean / floor", mean(stock), mean(untuned), mean(tuned)});
  return columns(rows, "lrrrrrl");
}

}  // namespace ft
