#include "formats/workload_file.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/files.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

std::vector<Workload> workloads_in(const std::string& text, const fs::path& path) {
  return text.empty() ? std::vector<Workload>{} : parse_workloads(text, path);
}

}  // namespace

std::vector<Workload> read_workloads_if_any(const fs::path& path) {
  return workloads_in(read_file_if_any(path), path);
}

void update_workloads(const fs::path& path, const std::function<void(std::vector<Workload>&)>& change) {
  const UpdateLock lock{path};
  const std::string old_text = read_file_if_any(path);
  const std::vector<Workload> old = workloads_in(old_text, path);
  std::vector<Workload> workloads = old;
  change(workloads);
  const std::string text = rewrite(old_text, old, workloads);
  if (workloads.size() > kMaxWorkloads || std::ssize(text) > kMaxFileBytes) {
    throw InputError{{.file = path.string(),
                      .field = "the file",
                      .value = "as large as a workload file may be",
                      .expected = fmt::format("at most {} workloads and 64 MiB", kMaxWorkloads),
                      .remedy = "Name a new one."}};
  }
  write_file_atomically(path, text, Durability::synced);
}

}  // namespace ft
