// Changing a table on disk that others may be reading, or changing too.
#pragma once

#include <filesystem>
#include <functional>

#include "formats/table.hpp"

namespace ft {

// An empty table where the file is missing or empty.
Table read_table_if_any(const std::filesystem::path& path);

// Reads the table, applies `change` and replaces the file, all under a lock. Comments and the lines of
// unchanged entries stay. Where anything throws, the file stays as it was.
void update_table(const std::filesystem::path& path, const std::function<void(Table&)>& change);

}  // namespace ft
