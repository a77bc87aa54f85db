#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/errors.hpp"

namespace ft {

namespace fs = std::filesystem;

File::File(fs::path path, int open_flags)
    : path_{std::move(path)},
      writing_{(open_flags & O_ACCMODE) != O_RDONLY},
      descriptor_{::open(path_.c_str(), open_flags | O_CLOEXEC, 0666)} {
  if (descriptor_ < 0) fail();
}

File::~File() { ::close(descriptor_); }

void File::write(std::string_view bytes) const {
  while (!bytes.empty()) {
    const ssize_t written = ::write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) fail();
    if (written > 0) bytes.remove_prefix(written);
  }
}

void File::fail() const {
  const std::string reason = std::generic_category().message(errno);
  throw InputError{{.file = path_.string(),
                    .field = "the file",
                    .value = fmt::format("{} ({})", writing_ ? "not writable" : "not readable", reason),
                    .expected = writing_ ? "a file that can be written" : "a file that can be read",
                    .remedy = writing_ ? "Check the folder, its permissions and the free space."
                                       : "Check the path and its permissions."}};
}

std::string read_file(const fs::path& path) {
  const File file{path, O_RDONLY};
  std::string bytes;
  std::array<char, 1 << 14> block{};
  while (std::ssize(bytes) <= kMaxFileBytes) {
    const ssize_t count = ::read(file.descriptor(), block.data(), block.size());
    if (count == 0) return bytes;
    if (count < 0 && errno != EINTR) file.fail();
    if (count > 0) bytes.append(block.data(), count);
  }
  throw InputError{{.file = path.string(),
                    .field = "the file",
                    .value = "larger than 64 MiB",
                    .expected = "at most 64 MiB",
                    .remedy = "Split it into several files."}};
}

void write_file_atomically(const fs::path& path, std::string_view bytes, Durability durability) {
  const fs::path target = fs::weakly_canonical(path);
  std::random_device random;
  const fs::path aside = fmt::format("{}.{:08x}{:08x}.tmp", target.string(), random(), random());
  const File file{aside, O_WRONLY | O_CREAT | O_EXCL};
  try {
    file.write(bytes);
    if (struct stat old{}; ::stat(target.c_str(), &old) == 0) ::fchmod(file.descriptor(), old.st_mode & 0777);
    if (durability == Durability::synced && ::fsync(file.descriptor()) != 0) file.fail();
    if (::rename(aside.c_str(), target.c_str()) != 0) file.fail();
  } catch (const InputError& error) {
    ::unlink(aside.c_str());
    throw error.in_file(path.string());
  }
}

UpdateLock::UpdateLock(const fs::path& path) : name_{fs::weakly_canonical(path).string() + ".lock"} {
  for (;;) {
    const int descriptor = file_.emplace(name_, O_RDWR | O_CREAT).descriptor();
    if (::flock(descriptor, LOCK_EX) != 0) {
      if (errno == EINTR) continue;
      return;  // a file system without locks leaves a single writer unharmed
    }
    // The holder before us removes the name, and a third process may have made it anew.
    struct stat held {};
    struct stat named {};
    if (::fstat(descriptor, &held) == 0 && ::stat(name_.c_str(), &named) == 0 && held.st_ino == named.st_ino)
      return;
  }
}

UpdateLock::~UpdateLock() { ::unlink(name_.c_str()); }

void check_writable(const fs::path& path, const std::string& field) {
  const auto refuse = [&](std::string expected, std::string remedy) {
    throw InputError{{.field = field,
                      .value = fmt::format("\"{}\"", path.string()),
                      .expected = std::move(expected),
                      .remedy = std::move(remedy)}};
  };
  if (path.empty() || (fs::exists(path) && !fs::is_regular_file(path))) {
    refuse("the name of an ordinary file", "Name a file, such as table.json.");
  }
  const std::string folder = fs::weakly_canonical(fs::absolute(path)).parent_path().string();
  if (!fs::is_directory(folder)) {
    refuse("a file in a folder that exists", fmt::format("Create the folder {} first.", folder));
  }
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    refuse("a file in a folder that can be written", fmt::format("Choose a folder other than {}.", folder));
  }
}

}  // namespace ft
