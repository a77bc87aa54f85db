#include "selector/recorder.hpp"

#include <fmt/format.h>
#include <pthread.h>
#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <mutex>
#include <unordered_map>
#include <utility>

#include "core/files.hpp"
#include "formats/records.hpp"
#include "formats/workloads.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

std::mutex mutex;  // for every recorder, so that a fork can hold them all still
auto& recorders = *new std::map<fs::path, Recorder*>;

std::vector<Workload> recorded_in(const fs::path& path) {
  if (!fs::exists(path) || fs::is_empty(path)) return {};
  return parse_workloads(read_file(path), path);
}

fs::file_time_type time_of(const fs::path& path) {
  std::error_code missing;
  return fs::last_write_time(path, missing);
}

void warn_at_exit(const std::string& text) { std::fprintf(stderr, "firtune: %s\n", text.c_str()); }

}  // namespace

std::string pool_of(const Problem& problem) {
  OrderedJson fields = to_json(problem);
  for (const char* sized : {"shape", "size", "scale_factor", "strides", "output_strides"}) {
    if (fields.contains(sized)) fields[sized] = nullptr;
  }
  std::string key = problem.class_label() + fields.dump();
  for (const Tensor* tensor : {&problem.input, &problem.output}) {
    for (const std::int64_t size : tensor->sizes) {
      key += fmt::format(" {}", size == 0 ? -1 : std::lround(2 * std::log2(static_cast<double>(size))));
    }
  }
  return key;
}

Recorder::Recorder(fs::path path) : path_{std::move(path)}, time_at_start_{time_of(path_)} {}

Recorder& Recorder::of(const fs::path& path) {
  check_writable(path, "FIRTUNE_RECORD");
  static std::once_flag once;
  std::call_once(once, watch_exit_and_fork);
  const fs::path whole = fs::absolute(path);  // the program may change its folder
  const std::lock_guard lock{mutex};
  if (!recorders.contains(whole)) {
    recorded_in(whole);
    recorders[whole] = new Recorder{whole};
  }
  return *recorders[whole];
}

void Recorder::watch_exit_and_fork() {
  std::atexit([] {
    std::unique_lock lock{mutex};
    const auto all = recorders;
    lock.unlock();
    for (const auto& [path, recorder] : all) {
      recorder->write(warn_at_exit);
      if (!recorder->nothing_recorded()) continue;
      warn_at_exit(
          fmt::format("FIRTUNE_RECORD is set, but no call reached firtune, so nothing was recorded in {}.",
                      path.string()));
    }
  });
  pthread_atfork([] { mutex.lock(); }, [] { mutex.unlock(); },
                 [] {
                   // The runs so far are the parent's to write.
                   for (const auto& named : recorders) {
                     for (auto& pool : named.second->pools_) pool.second.runs = 0;
                     named.second->forked_ = true;
                   }
                   mutex.unlock();
                 });
}

Recorder::Count& Recorder::count_for(const Problem& problem, const Warn& warn) {
  constexpr std::chrono::seconds kInterval{5};
  const std::string key = pool_of(problem);
  std::unique_lock lock{mutex};
  Count& runs = pools_.try_emplace(key, problem).first->second.runs;
  const bool due = Clock::now() - written_ > kInterval;
  lock.unlock();
  if (due) write(warn);
  return runs;
}

void Recorder::write(const Warn& warn) {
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
  const UpdateLock lock{path_};
  std::vector<Workload> workloads = recorded_in(path_);
  std::unordered_map<std::string, std::size_t> places;
  for (std::size_t i = 0; i < workloads.size(); ++i) places.try_emplace(pool_of(workloads[i].problem), i);

  std::vector<std::pair<Count*, std::int64_t>> taken;
  for (auto& [key, pool] : pools_) {
    const std::int64_t runs = pool.runs;
    if (runs == 0) continue;
    const auto [place, is_new] = places.try_emplace(key, workloads.size());
    if (is_new) workloads.push_back({.problem = pool.problem, .calls = 0});
    workloads[place->second].calls += static_cast<double>(runs);
    taken.emplace_back(&pool.runs, runs);
  }
  const std::string text = to_text(workloads);
  if (workloads.size() > kMaxWorkloads || std::ssize(text) > kMaxFileBytes) {
    throw std::length_error{path_.string() + " is as large as a workload file may be. Name a new one."};
  }
  write_file_atomically(path_, text, Durability::synced);
  for (const auto& [count, runs] : taken) *count -= runs;
  written_any_ = true;
}

}  // namespace ft
