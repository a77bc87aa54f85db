// Scratch folders and child processes, for tests.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace ft {

class ScratchDir {
 public:
  ScratchDir();
  ScratchDir(const ScratchDir&) = delete;
  ScratchDir& operator=(const ScratchDir&) = delete;
  ~ScratchDir();

  [[nodiscard]] std::string path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }
  // Returns the file's path.
  std::string write(const std::string& name,
                    const std::string& text) const;  // NOLINT(modernize-use-nodiscard)

 private:
  std::filesystem::path path_;
};

struct Finished {
  int status;  // 128 and more for a signal
  std::string out;
  std::string err;
};

Finished run_program(const std::vector<std::string>& words);

// A program that was built beside the tests.
std::string built_program(const std::string& name);

}  // namespace ft
