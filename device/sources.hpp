// The text of kernels and of their launch code, by path from the project's root.
#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/embedded.hpp"

namespace ft {

class Sources {
 public:
  using Files = std::map<std::string, std::string, std::less<>>;

  void add(std::span<const EmbeddedFile> files);

  // Replaces each kernels/*.cuh that `folder`, a copy of kernels/, holds. Refuses a change to the layouts or
  // helpers in one that the launch code includes, since that would still use the old ones.
  void override_from(const std::filesystem::path& folder);

  // `roots` with everything that they include from here, directly or not. With `and_definitions`, a
  // header x.hpp brings x.cpp along.
  [[nodiscard]] Files closure(std::vector<std::string> roots, bool and_definitions = false) const;

  // Changes with any path or byte of `files`.
  static std::string digest(const Files& files);

 private:
  Files files_;
};

}  // namespace ft
