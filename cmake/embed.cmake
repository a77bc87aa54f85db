# Run by firtune_embed: writes OUTPUT, in which FUNCTION() returns the text of FILES (paths from ROOT).
set(entries "")
string(REPLACE "," ";" files "${FILES}")
foreach(file IN LISTS files)
  file(READ "${ROOT}/${file}" text)
  string(APPEND entries "      {\"${file}\", R\"embedded(${text})embedded\"},\n")
endforeach()
file(WRITE "${OUTPUT}" "#include <span>

#include \"core/files.hpp\"

namespace ft {

std::span<const EmbeddedFile> ${FUNCTION}() {
  static const EmbeddedFile files[] = {
${entries}  };
  return files;
}

}  // namespace ft
")
