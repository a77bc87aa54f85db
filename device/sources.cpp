#include "device/sources.hpp"

#include <fmt/format.h>

#include <cctype>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

// What the host's launch code may rely on in a header: all but its comments, its spacing, and the bodies of
// its FT_INLINE templates, which are the kernels' own arithmetic.
std::string interface_of(std::string_view header) {
  if (header.starts_with("\xEF\xBB\xBF")) header.remove_prefix(3);
  std::string text;
  for (const std::string& line : split(header, '\n')) text += line.substr(0, line.find("//"));
  std::erase_if(text, [](unsigned char letter) { return std::isspace(letter) != 0; });
  for (std::size_t at = 0; (at = text.find('{', text.find(">FT_INLINE", at))) != std::string::npos;) {
    std::size_t end = at + 1;
    for (int depth = 1; depth > 0 && end < text.size(); ++end)
      depth += (text[end] == '{') - (text[end] == '}');
    text.erase(at, end - at);
  }
  return text;
}

}  // namespace

void Sources::add(std::span<const EmbeddedFile> files) {
  for (const EmbeddedFile& file : files) files_[std::string{file.path}] = file.text;
}

void Sources::override_from(const std::filesystem::path& folder) {
  constexpr std::string_view kRoot = "kernels/";
  std::vector<std::string> launch_code;
  for (const auto& file : files_) {
    if (!file.first.ends_with(".cuh")) launch_code.push_back(file.first);
  }
  const Files built_in = closure(launch_code);
  int found = 0;
  for (auto& [path, text] : files_) {
    if (!path.starts_with(kRoot) || !path.ends_with(".cuh")) continue;
    const std::filesystem::path on_disk = folder / path.substr(kRoot.size());
    if (!std::filesystem::exists(on_disk)) continue;
    std::string edited = read_file(on_disk);
    if (built_in.contains(path) && interface_of(edited) != interface_of(text)) {
      throw InputError{
          {.file = on_disk.string(),
           .field = "this header, which the launch code includes too,",
           .value = "not the one that firtune was built with",
           .expected = "the same, since kernel and launch must agree on its layouts",
           .remedy = "Rebuild firtune. Here, --kernel-dir takes only changes inside FT_INLINE templates."}};
    }
    text = std::move(edited);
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
