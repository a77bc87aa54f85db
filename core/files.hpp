// Reading and writing whole files. Failures are InputErrors that name the path and the system's reason.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ft {

inline constexpr std::int64_t kMaxFileBytes = std::int64_t{64} << 20;

// Refuses more than kMaxFileBytes without reading further, also from a pipe.
std::string read_file(const std::filesystem::path& path);

enum class Durability { cache, synced };

// Writes beside `path`, then renames: a reader sees the old file or the whole new one. A symbolic link
// is followed, and an existing file's permissions are kept.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes, Durability durability);

// Refuses a path to which write_file_atomically could not write.
void check_writable(const std::filesystem::path& path, const std::string& field);

// An open file that closes itself.
class File {
 public:
  File(std::filesystem::path path, int open_flags);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  void write(std::string_view bytes) const;
  // Throws for the system call that has just failed.
  [[noreturn]] void fail() const;

 private:
  std::filesystem::path path_;
  bool writing_;
  int descriptor_;
};

// Held while a file is read, changed and replaced, so that no other process does the same meanwhile. It is
// a lock on PATH.lock, and ends with the process at the latest.
class UpdateLock {
 public:
  explicit UpdateLock(const std::filesystem::path& path);
  ~UpdateLock();

 private:
  std::filesystem::path name_;
  std::optional<File> file_;
};

}  // namespace ft
