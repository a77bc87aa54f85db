#include "formats/table_file.hpp"

#include "core/errors.hpp"
#include "core/files.hpp"

namespace ft {

namespace fs = std::filesystem;

namespace {

Table table_in(const std::string& text, const fs::path& path) {
  return text.empty() ? Table{} : parse_table(text, path);
}

}  // namespace

Table read_table_if_any(const fs::path& path) { return table_in(read_file_if_any(path), path); }

void update_table(const fs::path& path, const std::function<void(Table&)>& change) {
  const UpdateLock lock{path};
  const std::string old_text = read_file_if_any(path);
  const Table old = table_in(old_text, path);
  Table table = old;
  change(table);
  const std::string text = rewrite(old_text, old, table);
  if (std::ssize(text) > kMaxFileBytes) {
    throw InputError{{.file = path.string(),
                      .field = "the new table",
                      .value = "larger than 64 MiB",
                      .expected = "at most 64 MiB",
                      .remedy = "Keep several tables. The old one and any journal are unchanged."}};
  }
  if (text != old_text) write_file_atomically(path, text, Durability::synced);
}

}  // namespace ft
