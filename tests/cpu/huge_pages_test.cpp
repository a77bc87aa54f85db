#include "device/cpu/huge_pages.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <cstring>
#include <filesystem>
#include <fstream>

namespace ft {
namespace {

int advised_mappings() {
  std::ifstream mappings{"/proc/self/smaps"};
  int count = 0;
  for (std::string line; std::getline(mappings, line);)
    count += line.starts_with("VmFlags:") && line.find(" hg") != line.npos;
  return count;
}

TEST(HugePages, AreAskedForOnlyWhereMemoryIsLargeAndUntouched) {
  if (!std::filesystem::exists("/sys/kernel/mm/transparent_hugepage")) GTEST_SKIP() << "the system has none";
  const auto is_advised = [](std::int64_t bytes, bool touched) {
    void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (touched) std::memset(memory, 1, bytes);
    const int before = advised_mappings();
    prefer_huge_pages(memory, bytes);
    const bool advised = advised_mappings() > before;
    munmap(memory, bytes);
    return advised;
  };
  EXPECT_TRUE(is_advised(32 << 20, false));
  EXPECT_FALSE(is_advised(32 << 20, true));
  EXPECT_FALSE(is_advised(16 << 20, false));
}

}  // namespace
}  // namespace ft
