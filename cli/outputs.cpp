#include "cli/outputs.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/files.hpp"

namespace ft {

namespace fs = std::filesystem;

void check_output(const std::string& path, const std::string& flag, FileKind kind,
                  const std::vector<std::string>& others) {
  const auto refuse = [&](const std::string& what, std::string expected, std::string remedy) {
    throw InputError{{.field = flag,
                      .value = fmt::format("\"{}\", which {}", path, what),
                      .expected = std::move(expected),
                      .remedy = std::move(remedy)}};
  };
  if (is_stream(path)) return;
  check_writable(path, flag);
  for (const std::string& other : others) {
    if (!other.empty() && link_target(other) == link_target(path))
      refuse("this command also uses", "a file of its own", "Choose another name.");
  }
  const std::string held = fs::exists(path) ? read_start(path, kKindBytes) : "";
  if (may_replace(held, path, kind)) return;
  refuse("is " + describe(kind_of(held)), fmt::format("a new file, or {} to replace", describe(kind)),
         "Choose another name, or delete that file first.");
}

void write_output(const std::string& path, std::string_view text) {
  if (!is_stream(path)) return write_file_atomically(path, text, Durability::synced);
  File::appending_to(path).write(text);
}

}  // namespace ft
