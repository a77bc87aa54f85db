// Google Benchmark's own flags, --benchmark_*.
#pragma once

#include <string>
#include <vector>

#include "core/errors.hpp"

namespace ft {

struct BenchmarkFlags {
  int repetitions = 20;
  bool own_display = false;  // --benchmark_format asks for Google Benchmark's output in place of firtune's
};

// Hands `given` to Google Benchmark, after firtune's defaults. Refuses what it does not take.
BenchmarkFlags apply_benchmark_flags(const std::vector<std::string>& given, const Warn& warn);

}  // namespace ft
