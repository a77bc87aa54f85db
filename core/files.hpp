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

// The first `most` bytes, or all of a shorter file.
std::string read_start(const std::filesystem::path& path, std::int64_t most);

// Empty where there is no such file.
std::string read_file_if_any(const std::filesystem::path& path);

// `cache` is for files that can be made again: they are not synced, and may change their owner.
enum class Durability { cache, synced };

// Writes beside `path`, then renames: a reader sees the old file or the whole new one. A symbolic link
// is followed, also to a file that does not exist yet. An existing file keeps its owner, permissions and
// extended attributes. One that is read-only is refused.
void write_file_atomically(const std::filesystem::path& path, std::string_view bytes, Durability durability);

// Where the links from `path` end, whether or not a file is there. Equal for all names of one place.
std::filesystem::path link_target(const std::filesystem::path& path);

// Whether it can be added to but not replaced: a device, a pipe, an open descriptor such as /dev/fd/3, or the
// file that a standard stream goes to.
bool is_stream(const std::filesystem::path& path);

// Refuses a stream, and a path to which write_file_atomically could not write.
void check_writable(const std::filesystem::path& path, const std::string& field);

// An open file that closes itself.
class File {
 public:
  File(std::filesystem::path path, int open_flags);
  // For a stream. A standard one is shared, and not opened again, so that what is printed later comes after.
  static File appending_to(const std::filesystem::path& stream);
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  [[nodiscard]] int descriptor() const { return descriptor_; }
  void write(std::string_view bytes) const;
  // Throws for the system call that has just failed.
  [[noreturn]] void fail() const;

 private:
  File(int descriptor, std::filesystem::path path) : path_{std::move(path)}, descriptor_{descriptor} {}

  std::filesystem::path path_;
  bool writing_ = true;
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

// A file that the build copied into the program; see cmake/embed.cmake.
struct EmbeddedFile {
  std::string_view path;  // from the project's root
  std::string_view text;
};

}  // namespace ft
