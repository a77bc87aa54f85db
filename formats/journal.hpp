// The journal beside a table: one line of JSON for each trial, written as its result comes.
#pragma once

#include <filesystem>
#include <functional>
#include <string>

#include "core/config.hpp"
#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/trial.hpp"

namespace ft {

inline constexpr int kJournalVersion = 2;

struct JournalRecord {
  DeviceIdentity device;
  std::string workload;
  Trial trial;
  std::string fingerprint;
  Outcome outcome;
  int threads = 0;  // of the CPU; 0 on a GPU, or where the line does not say
};

std::filesystem::path journal_path(const std::filesystem::path& table);

// Streams the records to `take`. A line cut short by a crash or a full disk is skipped with a warning.
void read_journal(const std::filesystem::path& path, const Operators& operators,
                  const std::function<void(const JournalRecord&)>& take, const Warn& warn);

// Several processes may append to one journal. A file of another kind is refused.
class JournalWriter {
 public:
  explicit JournalWriter(const std::filesystem::path& path);

  void append(const JournalRecord& record) const;

 private:
  File file_;
};

}  // namespace ft
