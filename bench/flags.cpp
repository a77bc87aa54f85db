#include "bench/flags.hpp"

#include <benchmark/benchmark.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace ft {
namespace {

// Times count the per-call time that a row reports, so they would run for hours; the gate needs every
// repetition.
constexpr std::array<std::string_view, 3> kWithoutEffect{
    "--benchmark_min_time", "--benchmark_min_warmup_time", "--benchmark_report_aggregates_only"};

[[noreturn]] void refuse(const std::string& flag, std::string expected, std::string remedy) {
  throw InputError{{.field = "the argument",
                    .value = fmt::format("\"{}\"", flag),
                    .expected = std::move(expected),
                    .remedy = std::move(remedy)}};
}

// On a bad value Google Benchmark prints its usage and exits with 0, unless the printer throws.
bool is_taken(std::string flag) try {
  static std::string program = "firtune";
  std::array<char*, 3> words{program.data(), flag.data(), nullptr};
  int count = 2;
  benchmark::Initialize(&count, words.data(), [] { throw std::invalid_argument{"usage"}; });
  return count == 1;
} catch (const std::invalid_argument&) {
  return false;
}

}  // namespace

BenchmarkFlags apply_benchmark_flags(const std::vector<std::string>& given, const Warn& warn) {
  BenchmarkFlags flags;
  // An empty --benchmark_out overrides BENCHMARK_OUT, whose file Google Benchmark would write over unasked.
  std::vector<std::string> all{
      "--benchmark_out=", fmt::format("--benchmark_repetitions={}", flags.repetitions),
      "--benchmark_enable_random_interleaving=true", "--benchmark_time_unit=us"};
  all.insert(all.end(), given.begin(), given.end());
  for (const std::string& flag : all) {
    const std::string name = flag.substr(0, flag.find('='));
    if (std::find(kWithoutEffect.begin(), kWithoutEffect.end(), name) != kWithoutEffect.end()) {
      warn(name + " has no effect: a repetition is a fixed few replays, and every one is kept.");
      continue;
    }
    if (name == "--benchmark_out_format" && !flag.ends_with("=json")) {
      refuse(flag, "json, which compare and report read", "--benchmark_format=csv prints CSV.");
    }
    if (!name.starts_with("--benchmark_") || !is_taken(flag)) {
      refuse(flag, "a flag of bench, or one of Google Benchmark's with a valid value",
             "See `firtune bench --help`. Google Benchmark's take the form --benchmark_repetitions=30.");
    }
    if (name == "--benchmark_format") flags.own_display = true;
    if (name == "--benchmark_repetitions") flags.repetitions = std::atoi(flag.c_str() + name.size() + 1);
    if (flags.repetitions < 1) refuse(flag, "1 repetition or more", "The default is 20.");
  }
  return flags;
}

}  // namespace ft
