// The compile cache when tuners share it. NVRTC needs no GPU.

#include <gtest/gtest.h>

#include <future>

#include "device/cuda/compiler.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

class SharedCache : public testing::Test {
 protected:
  // With a compiler of its own, as another process has.
  static std::string compile(const std::string& folder) {
    DeviceOptions options{.cache_dir = folder};
    options.sources.add(std::vector<EmbeddedFile>{
        {"k.cuh", "extern \"C\" __global__ void FT_KERNEL_NAME(int* out) { *out = kValue; }"}});
    Compiler compiler{options, 80, 13};
    return compiler.code({"k", "k.cuh", {{"kValue", 1}}}) + compiler.code({"k", "k.cuh", {{"kValue", 2}}});
  }

  [[nodiscard]] std::vector<fs::path> entries() const {
    std::vector<fs::path> paths;
    for (const auto& entry : fs::recursive_directory_iterator{dir.path()}) {
      if (entry.is_regular_file()) paths.push_back(entry.path());
    }
    return paths;
  }

  const ScratchDir dir;
};

TEST_F(SharedCache, ManyWritersLeaveWholeEntries) {
  std::vector<std::future<std::string>> codes;
  for (int i = 0; i < 4; ++i)
    codes.push_back(std::async(std::launch::async, [&] { return compile(dir.path()); }));
  const std::string uncached = compile("");
  for (auto& code : codes) EXPECT_EQ(code.get(), uncached);
  EXPECT_EQ(compile(dir.path()), uncached);
  EXPECT_EQ(entries().size(), 2);
}

}  // namespace
}  // namespace ft
