#include "selector/recorder.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <algorithm>
#include <cstdio>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "core/files.hpp"
#include "core/text.hpp"
#include "device/fork.hpp"
#include "formats/records.hpp"
#include "formats/workloads.hpp"
#include "selector/coverage.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

std::mutex mutex;  // for every recorder; taken only inside a NoFork
auto& recorders = *new std::map<fs::path, Recorder*>;

fs::file_time_type time_of(const fs::path& path) {
  std::error_code missing;
  return fs::last_write_time(path, missing);
}

void warn_at_exit(const std::string& text) { std::fprintf(stderr, "firtune: %s\n", text.c_str()); }

}  // namespace

Recorder::Recorder(fs::path path, const Catalog& catalog)
    : catalog_{catalog}, path_{std::move(path)}, time_at_start_{time_of(path_)} {}

Recorder& Recorder::of(const fs::path& path, const Catalog& catalog) {
  check_writable(path, "FIRTUNE_RECORD");
  const fs::path whole = fs::absolute(path);  // the program may change its folder
  const NoFork no_fork;
  const std::lock_guard lock{mutex};
  if (!recorders.contains(whole)) {
    read_workloads_if_any(whole, catalog.operators());
    if (recorders.empty()) std::atexit(finish_all);
    recorders[whole] = new Recorder{whole, catalog};
  }
  return *recorders[whole];
}

void Recorder::finish_all() {
  const NoFork no_fork;
  std::unique_lock lock{mutex};
  const auto all = recorders;
  lock.unlock();
  for (const auto& [path, recorder] : all) {
    recorder->write(warn_at_exit);
    if (!recorder->nothing_recorded()) continue;
    warn_at_exit(fmt::format(
        "FIRTUNE_RECORD is set, but no call reached firtune, so nothing was recorded in {}.", path.string()));
  }
}

// The runs so far are the parent's to write.
void Recorder::start_in_child() {
  for (const auto& [path, recorder] : recorders) {
    for (auto& pool : recorder->pools_) pool.second.runs = 0;
    recorder->forked_ = true;
  }
}

const int Recorder::fork_handler_ = pthread_atfork(nullptr, nullptr, start_in_child);

Recorder::Count& Recorder::count_for(const Problem& problem) {
  const NoFork no_fork;
  const std::lock_guard lock{mutex};
  return pools_.try_emplace(known_pool_of(problem), problem).first->second.runs;
}

std::string Recorder::known_pool_of(const Problem& problem) {
  if (known_pools_.size() > 2 * kMaxWorkloads) known_pools_.clear();
  std::string& pool = known_pools_[digest(problem_key(problem))];
  if (pool.empty()) pool = pool_of(problem, catalog_);
  return pool;
}

void Recorder::write_if_due(const Warn& warn) {
  constexpr std::chrono::seconds kInterval{5};
  if (Clock::now() - written_.load() > kInterval) write(warn);
}

void Recorder::write(const Warn& warn) {
  const NoFork no_fork;
  std::unique_lock lock{mutex};
  written_ = Clock::now();
  try {
    add_to_file();
  } catch (const std::exception& error) {
    if (std::exchange(warned_, true)) return;
    lock.unlock();
    warn(fmt::format("FIRTUNE_RECORD was not written: {}", error.what()));
  }
}

// A program may leave all its calls to other processes, whose writes then show in the file's time.
bool Recorder::nothing_recorded() const {
  const std::lock_guard lock{mutex};
  return !forked_ && !written_any_ && !warned_ && time_of(path_) == time_at_start_;
}

void Recorder::add_to_file() {
  if (std::none_of(pools_.begin(), pools_.end(), [](const auto& pool) { return pool.second.runs > 0; }))
    return;
  std::vector<std::pair<Count*, std::int64_t>> taken;
  update_workloads(path_, catalog_.operators(), [&](std::vector<Workload>& workloads) {
    std::unordered_map<std::string, std::size_t> places;
    for (std::size_t i = 0; i < workloads.size(); ++i)
      places.try_emplace(known_pool_of(workloads[i].problem), i);
    for (auto& [key, pool] : pools_) {
      const std::int64_t runs = pool.runs;
      if (runs == 0) continue;
      const auto [place, is_new] = places.try_emplace(key, workloads.size());
      if (is_new) workloads.push_back({.problem = pool.problem, .calls = 0});
      workloads[place->second].calls += static_cast<double>(runs);
      taken.emplace_back(&pool.runs, runs);
    }
  });
  for (const auto& [count, runs] : taken) *count -= runs;
  written_any_ = true;
}

}  // namespace ft
