#include "device/sources.hpp"

#include <fmt/format.h>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace ft {

void Sources::add(std::span<const EmbeddedFile> files) {
  for (const EmbeddedFile& file : files) files_[std::string{file.path}] = file.text;
}

void Sources::override_from(const std::filesystem::path& folder) {
  constexpr std::string_view kRoot = "kernels/";
  int found = 0;
  for (auto& [path, text] : files_) {
    if (!path.starts_with(kRoot) || !path.ends_with(".cuh")) continue;
    const std::filesystem::path on_disk = folder / path.substr(kRoot.size());
    if (!std::filesystem::exists(on_disk)) continue;
    text = read_file(on_disk);
    ++found;
  }
  if (found > 0) return;
  throw InputError{{.field = "--kernel-dir",
                    .value = fmt::format("\"{}\"", folder.string()),
                    .expected = "a folder laid out like kernels/, with a file such as upfirdn2d/tiled.cuh",
                    .remedy = "Point it at the kernels folder of a checkout."}};
}

Sources::Files Sources::closure(std::vector<std::string> roots, bool and_definitions) const {
  constexpr std::string_view kInclude = "#include \"";
  Files result;
  while (!roots.empty()) {
    const auto file = files_.find(roots.back());
    roots.pop_back();
    if (file == files_.end() || !result.insert(*file).second) continue;
    const auto& [path, text] = *file;
    if (and_definitions && path.ends_with(".hpp")) roots.push_back(path.substr(0, path.size() - 3) + "cpp");
    for (auto at = text.find(kInclude); at != std::string::npos; at = text.find(kInclude, at)) {
      at += kInclude.size();
      roots.push_back(text.substr(at, text.find('"', at) - at));
    }
  }
  return result;
}

std::string Sources::digest(const Files& files) {
  std::string digests;
  for (const auto& [path, text] : files) digests += path + ft::digest(text);
  return ft::digest(digests);
}

}  // namespace ft
