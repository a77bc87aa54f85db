// Guards the files that a command is about to write.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "core/errors.hpp"
#include "core/files.hpp"

namespace ft {

// Refuses a path that cannot be written, or that is one of `others`, the command's other files.
inline void check_output(const std::string& path, const std::string& flag,
                         const std::vector<std::string>& others) {
  namespace fs = std::filesystem;
  check_writable(path, flag);
  for (const std::string& other : others) {
    if (other.empty() ||
        fs::weakly_canonical(fs::absolute(other)) != fs::weakly_canonical(fs::absolute(path)))
      continue;
    throw InputError{{.field = flag,
                      .value = "\"" + path + "\", which this command also uses",
                      .expected = "a file of its own",
                      .remedy = "Choose another name."}};
  }
}

}  // namespace ft
