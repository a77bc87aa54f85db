// FIRTUNE_RECORD: collects what a program runs into a workload file, which other processes may add to as
// well.
#pragma once

#include <atomic>
#include <chrono>
#include <filesystem>
#include <map>
#include <string>
#include <unordered_map>

#include "core/errors.hpp"
#include "kernels/catalog.hpp"

namespace ft {

// Safe from many threads, and across a fork.
class Recorder {
 public:
  using Count = std::atomic<std::int64_t>;

  // One per file, for the life of the process, since plans outlive their selector. At exit it writes, or
  // warns that nothing was recorded. Refuses a path that cannot be written or holds something else.
  static Recorder& of(const std::filesystem::path& path, const Catalog& catalog);

  // Where to count the runs of this problem, and of the rest of its pool.
  Count& count_for(const Problem& problem);
  // Writes every few seconds, for programs that are killed.
  void write_if_due(const Warn& warn);
  // Adds the runs since the last write to the file. A failure only warns, and the counts wait for the next.
  void write(const Warn& warn);

 private:
  using Clock = std::chrono::steady_clock;

  struct Pool {
    explicit Pool(const Problem& first) : problem{first} {}

    Problem problem;  // the first stands for all
    Count runs{0};
  };

  Recorder(std::filesystem::path path, const Catalog& catalog);

  static void finish_all();
  static void start_in_child();
  static const int fork_handler_;

  [[nodiscard]] std::string known_pool_of(const Problem& problem);
  void add_to_file();
  [[nodiscard]] bool nothing_recorded() const;

  const Catalog& catalog_;  // it lives as long as the process
  const std::filesystem::path path_;
  const std::filesystem::file_time_type time_at_start_;  // of the file
  bool forked_ = false;
  std::map<std::string, Pool> pools_;
  std::unordered_map<std::string, std::string> known_pools_;  // by problem, since finding one is slow
  std::atomic<Clock::time_point> written_{Clock::now()};
  bool written_any_ = false;
  bool warned_ = false;
};

}  // namespace ft
