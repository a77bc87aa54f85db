#include "formats/table_file.hpp"

#include "core/errors.hpp"
#include "core/files.hpp"

namespace ft {

namespace fs = std::filesystem;

Table read_table_if_any(const fs::path& path) {
  return fs::exists(path) && !fs::is_empty(path) ? parse_table(read_file(path), path) : Table{};
}

void update_table(const fs::path& path, const std::function<void(Table&)>& change) {
  const UpdateLock lock{path};
  Table table = read_table_if_any(path);
  change(table);
  const std::string text = to_text(table);
  if (std::ssize(text) > kMaxFileBytes) {
    throw InputError{{.file = path.string(),
                      .field = "the new table",
                      .value = "larger than 64 MiB",
                      .expected = "at most 64 MiB",
                      .remedy = "Keep several tables. The old one and any journal are unchanged."}};
  }
  write_file_atomically(path, text, Durability::synced);
}

}  // namespace ft
