// The compile cache when tuners share it. NVRTC needs no GPU.

#include <gtest/gtest.h>

#include <fstream>
#include <future>

#include "core/files.hpp"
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

// A damaged entry is rebuilt by its next reader, so this looks at the files themselves.
TEST_F(SharedCache, ManyWritersLeaveWholeEntriesAndWriteIntoNoneThatIsBeingRead) {
  const std::string code = compile(dir.path());
  const std::vector<fs::path> paths = entries();
  ASSERT_EQ(paths.size(), 2);
  const std::array whole{read_file(paths[0]), read_file(paths[1])};
  for (const fs::path& path : paths) fs::resize_file(path, 9);
  std::ifstream reader{paths[0]};

  std::vector<std::future<std::string>> codes;
  for (int i = 0; i < 4; ++i)
    codes.push_back(std::async(std::launch::async, [&] { return compile(dir.path()); }));
  for (auto& written : codes) EXPECT_TRUE(written.get() == code);
  EXPECT_EQ(entries().size(), 2);
  EXPECT_TRUE(read_file(paths[0]) == whole[0] && read_file(paths[1]) == whole[1]);
  EXPECT_EQ(std::distance(std::istreambuf_iterator<char>{reader}, {}), 9);
}

}  // namespace
}  // namespace ft
