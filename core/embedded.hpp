// A file that the build copied into the program; see cmake/embed.cmake.
#pragma once

#include <string_view>

namespace ft {

struct EmbeddedFile {
  std::string_view path;  // from the project's root
  std::string_view text;
};

}  // namespace ft
