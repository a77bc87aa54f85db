// The compile cache as tuners meet it: shared, damaged or read-only. NVRTC needs no GPU.

#include <future>

#include "core/files.hpp"
#include "device/cuda/compiler.hpp"
#include "tests/formats/samples.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

class SharedCache : public testing::Test {
 protected:
  // With a compiler of its own, as another process has.
  std::string compile(const std::string& folder) {
    DeviceOptions options{.cache_dir = folder,
                          .warn = [&](const std::string& text) { warnings.push_back(text); }};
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
  std::vector<std::string> warnings;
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

TEST_F(SharedCache, ADamagedEntryIsRebuilt) {
  const std::string code = compile(dir.path());
  const fs::path entry = entries().at(0);
  const std::string whole = read_file(entry);
  std::string flipped = whole;
  flipped[whole.size() / 2] ^= 1;
  for (const std::string& damaged :
       {std::string{}, whole.substr(0, 5), whole.substr(0, whole.size() / 2), flipped}) {
    write_file_atomically(entry, damaged, Durability::cache);
    EXPECT_EQ(compile(dir.path()), code);
    EXPECT_EQ(read_file(entry), whole);
  }
}

TEST_F(SharedCache, OneThatCannotBeWrittenWarnsOnce) {
  EXPECT_EQ(compile(dir.write("a file", "") + "/cache"), compile(""));
  EXPECT_THAT(warnings, testing::ElementsAre(Says("cannot be written", "FIRTUNE_CACHE")));
}

}  // namespace
}  // namespace ft
