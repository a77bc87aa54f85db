// The files that commands write whole: results, reports and comparisons.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "formats/file_kind.hpp"

namespace ft {

// Refuses a path that cannot be written, that holds a file which one of this kind may not replace, or that is
// one of `others`, the command's other files.
void check_output(const std::string& path, const std::string& flag, FileKind kind,
                  const std::vector<std::string>& others);

// Replaces a file, and adds to a stream such as /dev/stdout.
void write_output(const std::string& path, std::string_view text);

}  // namespace ft
