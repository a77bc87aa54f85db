// NVTX ranges in the domain "firtune", for Nsight. With no tool attached, one costs two tests of a pointer.
#pragma once

#include <string>
#include <string_view>

#include "core/problem.hpp"

namespace ft {

inline constexpr const char* kRangeDomain = "firtune";

// Open on this thread until the end of the scope.
class Range {
 public:
  explicit Range(const std::string& name);
  Range(const Range&) = delete;
  Range& operator=(const Range&) = delete;
  ~Range();  // NOLINT(performance-trivially-destructible): it is trivial only in a build without CUDA
};

// "check CLASS 4x3x512x512 CONFIG"
std::string range_name(std::string_view step, const Problem& problem, std::string_view config);

}  // namespace ft
