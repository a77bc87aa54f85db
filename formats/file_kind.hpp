// Tells which kind of firtune file a text is. Only its start is read, so a damaged file is still recognised.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace ft {

enum class FileKind {
  empty,
  unknown,
  utf16,
  workloads,
  table,
  journal,
  results,
  page,
  chart,
  markdown,
  junit
};

inline constexpr std::int64_t kKindBytes = 1 << 20;  // all that kind_of looks at

FileKind kind_of(std::string_view text);

// Whether an output of this kind may replace the file `name`, which holds `text`. A file of unknown kind may
// be replaced only if it has this kind's extension, as a placeholder or an edited output does.
bool may_replace(std::string_view text, const std::string& name, FileKind kind);

// "a dispatch table"
std::string describe(FileKind kind);

// Throws an InputError that names both kinds, where `text` is of a known kind other than `wanted`.
void refuse_other_kind(std::string_view text, FileKind wanted, const std::string& file);

}  // namespace ft
