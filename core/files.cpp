#include "core/files.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <linux/limits.h>
#include <linux/magic.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <sys/xattr.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <random>
#include <system_error>

#include "core/errors.hpp"
#include "core/text.hpp"

namespace ft {

namespace fs = std::filesystem;

namespace {

// A link in /proc stands for an open descriptor, and not for the name that it shows.
bool is_descriptor(const fs::path& link) {
  struct statfs system {};
  return ::statfs(link.parent_path().c_str(), &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

// STDOUT_FILENO or STDERR_FILENO, where this process writes to that file through it.
std::optional<int> standard_stream(const fs::path& path) {
  struct stat named {};
  if (::stat(path.c_str(), &named) != 0) return {};
  for (const int stream : {STDOUT_FILENO, STDERR_FILENO}) {
    struct stat opened {};
    if (::fstat(stream, &opened) == 0 && opened.st_dev == named.st_dev && opened.st_ino == named.st_ino &&
        (::fcntl(stream, F_GETFL) & O_ACCMODE) != O_RDONLY)
      return stream;
  }
  return {};
}

[[noreturn]] void refuse_file(const fs::path& path, std::string value, std::string remedy) {
  throw InputError{{.file = path.string(),
                    .field = "the file",
                    .value = std::move(value),
                    .expected = "a file that may be replaced",
                    .remedy = std::move(remedy)}};
}

// Access control lists are among them. Those that this user or file system cannot set are left out.
void copy_extended_attributes(const fs::path& from, const File& to) {
  std::string names(XATTR_LIST_MAX, '\0');
  names.resize(std::max<ssize_t>(::listxattr(from.c_str(), names.data(), names.size()), 0));
  std::string value(XATTR_SIZE_MAX, '\0');
  for (const std::string& name : split(names, '\0')) {
    const ssize_t size = ::getxattr(from.c_str(), name.c_str(), value.data(), value.size());
    if (size >= 0) ::fsetxattr(to.descriptor(), name.c_str(), value.data(), size, 0);
  }
}

// A new file beside `target`, made to take its place. It is removed unless it does.
class Replacement {
 public:
  explicit Replacement(fs::path target)
      : target_{std::move(target)},
        name_{target_.parent_path() /
              fmt::format("firtune-{:08x}{:08x}.tmp", std::random_device{}(), std::random_device{}())},
        file_{name_, O_WRONLY | O_CREAT | O_EXCL} {}
  ~Replacement() { ::unlink(name_.c_str()); }

  void take_attributes(Durability durability) const {
    struct stat old {};
    struct stat own {};
    if (::stat(target_.c_str(), &old) != 0) return;
    if (::fstat(file_.descriptor(), &own) != 0) file_.fail();
    const bool same_owner = (own.st_uid == old.st_uid && own.st_gid == old.st_gid) ||
                            ::fchown(file_.descriptor(), old.st_uid, old.st_gid) == 0;
    // The system lets root write any file, and lets anyone rename over one.
    const bool read_only = (old.st_mode & 0222) == 0 || ::access(target_.c_str(), W_OK) != 0;
    if (durability == Durability::synced && read_only)
      refuse_file(target_, "read-only", "Make it writable, or name another file.");
    if (durability == Durability::synced && !same_owner) {
      refuse_file(target_,
                  fmt::format("owned by user {} and group {}, which a rewrite by you would change",
                              old.st_uid, old.st_gid),
                  "Work on a copy of your own, or have its owner run this.");
    }
    copy_extended_attributes(target_, file_);
    ::fchmod(file_.descriptor(), old.st_mode & 0777);
  }

  void commit(std::string_view bytes, Durability durability) const {
    file_.write(bytes);
    if (durability == Durability::synced && ::fsync(file_.descriptor()) != 0) file_.fail();
    if (::rename(name_.c_str(), target_.c_str()) != 0) file_.fail();
  }

 private:
  fs::path target_;
  fs::path name_;
  File file_;
};

}  // namespace

File::File(fs::path path, int open_flags)
    : path_{std::move(path)},
      writing_{(open_flags & O_ACCMODE) != O_RDONLY},
      descriptor_{::open(path_.c_str(), open_flags | O_CLOEXEC, 0666)} {
  if (descriptor_ < 0) fail();
}

File File::appending_to(const fs::path& stream) {
  if (const std::optional<int> shared = standard_stream(stream))
    return {::fcntl(*shared, F_DUPFD_CLOEXEC, 0), stream};
  return {stream, O_WRONLY | O_APPEND};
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

std::string read_start(const fs::path& path, std::int64_t most) {
  const File file{path, O_RDONLY};
  std::string bytes;
  std::array<char, 1 << 14> block{};
  while (std::ssize(bytes) < most) {
    const ssize_t count =
        ::read(file.descriptor(), block.data(), std::min(std::ssize(block), most - std::ssize(bytes)));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) file.fail();
    if (count > 0) bytes.append(block.data(), count);
  }
  return bytes;
}

std::string read_file(const fs::path& path) {
  std::string bytes = read_start(path, kMaxFileBytes + 1);
  if (std::ssize(bytes) <= kMaxFileBytes) return bytes;
  throw InputError{{.file = path.string(),
                    .field = "the file",
                    .value = "larger than 64 MiB",
                    .expected = "at most 64 MiB",
                    .remedy = "Split it into several files."}};
}

std::string read_file_if_any(const fs::path& path) { return fs::exists(path) ? read_file(path) : ""; }

void write_file_atomically(const fs::path& path, std::string_view bytes, Durability durability) try {
  const Replacement replacement{link_target(path)};
  replacement.take_attributes(durability);
  replacement.commit(bytes, durability);
} catch (const InputError& error) {
  throw error.in_file(path.string());
}

UpdateLock::UpdateLock(const fs::path& path) : name_{link_target(path).string() + ".lock"} {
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

UpdateLock::~UpdateLock() {
  // A file of this name that holds anything is somebody's own.
  if (::lseek(file_->descriptor(), 0, SEEK_END) == 0) ::unlink(name_.c_str());
}

fs::path link_target(const fs::path& path) {
  fs::path target = fs::absolute(path);
  for (; fs::is_symlink(target); target = target.parent_path() / fs::read_symlink(target)) {
    if (fs::exists(target) && is_descriptor(target)) return target;  // `exists` throws for a loop of links
  }
  return fs::weakly_canonical(target);
}

bool is_stream(const fs::path& path) {
  return fs::is_other(path) ||
         (fs::is_regular_file(path) && (fs::is_symlink(link_target(path)) || standard_stream(path)));
}

void check_writable(const fs::path& path, const std::string& field) {
  const auto refuse = [&](std::string expected, std::string remedy) {
    throw InputError{{.field = field,
                      .value = fmt::format("\"{}\"", path.string()),
                      .expected = std::move(expected),
                      .remedy = std::move(remedy)}};
  };
  if (path.empty() || fs::is_directory(path) || is_stream(path)) {
    refuse("the name of an ordinary file, to which no output is redirected",
           "Name a file, such as table.json.");
  }
  const fs::path target = link_target(path);
  const std::string folder = target.parent_path().string();
  if (!fs::is_directory(folder)) {
    refuse("a file in a folder that exists", fmt::format("Create the folder {} first.", folder));
  }
  if (::access(folder.c_str(), W_OK | X_OK) != 0) {
    refuse("a file in a folder that can be written", fmt::format("Choose a folder other than {}.", folder));
  }
  try {
    Replacement{target}.take_attributes(Durability::synced);
  } catch (const InputError& error) {
    throw error.in_file(path.string());
  }
}

}  // namespace ft
