#include "device/sources.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "core/errors.hpp"
#include "core/files.hpp"
#include "core/text.hpp"

namespace ft {
namespace {

bool is_word(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0 || letter == '_'; }

// The length of the token that `text` starts with: a literal, a word, a number or an operator.
std::size_t token_length(std::string_view text) {
  std::size_t end = 1;
  if (text.starts_with("R\"")) {
    const std::string closer = fmt::format("){}\"", text.substr(2, text.find('(') - 2));
    end = std::min(text.find(closer), text.size()) + closer.size();
  } else if (text[0] == '"' || text[0] == '\'') {
    while (end < text.size() && text[end] != text[0]) end += text[end] == '\\' ? 2 : 1;
    ++end;
  } else if (is_word(text[0])) {
    const bool is_number = std::isdigit(static_cast<unsigned char>(text[0])) != 0;
    while (end < text.size() && (is_word(text[end]) || (is_number && text[end] == '\''))) ++end;
  } else if (text.size() > 1) {
    // Only pairs that are valid code with a space between them too, as `a - -b` is beside `a--`.
    constexpr std::string_view kDoubled = "+-&:#";
    if (text[0] == text[1] && kDoubled.find(text[0]) != kDoubled.npos) end = 2;
  }
  return std::min(end, text.size());
}

// The tokens of C++ text, with a space after each. A directive stands on a line of its own.
std::string tokens_of(std::string_view text) {
  if (text.starts_with("\xEF\xBB\xBF")) text.remove_prefix(3);
  std::string tokens;
  std::size_t directive = tokens.npos;  // where the one that is being read starts
  while (!text.empty()) {
    std::size_t length = 1;
    if (text.starts_with("//")) {
      length = text.find('\n');
    } else if (text.starts_with("/*")) {
      length = std::min(text.find("*/", 2), text.size()) + 2;
    } else if (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
      length = text.find('\n') + 1;
    } else if (text[0] == '\n' && directive != tokens.npos) {
      tokens += '\n';
      directive = tokens.npos;
    } else if (std::isspace(static_cast<unsigned char>(text[0])) == 0) {
      if (text[0] == '#' && directive == tokens.npos) directive = (tokens += '\n').size();
      length = token_length(text);
      // `#define F(x)` takes an argument, and `#define F (x)` does not.
      const bool names_macro =
          directive != tokens.npos && tokens.compare(directive, tokens.npos, "# define ") == 0;
      if (names_macro && text.substr(length).starts_with('(')) ++length;
      tokens.append(text.substr(0, length)) += ' ';
    }
    text.remove_prefix(std::min(length, text.size()));
  }
  return tokens;
}

std::string_view host_part(std::string_view text) {
  return text.substr(0, text.find("\n#ifdef FT_KERNEL_NAME"));
}

// What the host's launch code may rely on in a header: the tokens of its part, less the bodies of FT_INLINE
// templates, which are the kernels' own arithmetic.
std::string interface_of(std::string_view header) {
  std::string text = tokens_of(host_part(header));

  for (std::size_t at = 0; (at = text.find('{', text.find("> FT_INLINE", at))) != std::string::npos;) {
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
  const Files built_in = host_parts().closure(launch_code);
  int found = 0;
  for (auto& [path, text] : files_) {
    if (!path.starts_with(kRoot) || !path.ends_with(".cuh")) continue;
    const std::filesystem::path on_disk = folder / path.substr(kRoot.size());
    if (!std::filesystem::exists(on_disk)) continue;
    std::string edited = read_file(on_disk);
    if (built_in.contains(path) && interface_of(edited) != interface_of(text)) {
      throw InputError{{.file = on_disk.string(),
                        .field = "this header, which the launch code includes too,",
                        .value = "not the one that firtune was built with",
                        .expected = "the same, since kernel and launch must agree on its layouts",
                        .remedy = "Rebuild firtune. Here, --kernel-dir takes only changes below #ifdef "
                                  "FT_KERNEL_NAME, and inside FT_INLINE templates."}};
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

std::string Sources::kernel_digest(const std::string& file) const {
  std::set<std::string> seen;
  return ft::digest(expanded(file, seen));
}

std::string Sources::host_digest(const std::vector<std::string>& roots) const {
  std::multiset<std::string> digests;  // sorted, so that the order of the paths does not count
  for (const auto& [path, text] : host_parts().closure(roots, /*and_definitions=*/true)) {
    Sources alone;
    alone.files_[path] = text;
    digests.insert(alone.kernel_digest(path));
  }
  return ft::digest(join({digests.begin(), digests.end()}, " "));
}

Sources Sources::host_parts() const {
  Sources parts;
  for (const auto& [path, text] : files_) parts.files_[path] = host_part(text);
  return parts;
}

std::string Sources::expanded(const std::string& path, std::set<std::string>& seen) const {
  constexpr std::string_view kInclude = "# include \"";
  const auto file = files_.find(path);
  if (file == files_.end() || !seen.insert(path).second) return {};
  std::string result;
  for (const std::string& line : split(tokens_of(file->second), '\n')) {
    if (line.starts_with(kInclude)) {
      result += expanded(line.substr(kInclude.size(), line.rfind('"') - kInclude.size()), seen);
    } else {
      result += line.starts_with('#') ? line + '\n' : line;
    }
  }
  return result;
}

}  // namespace ft
