// NVRTC needs no GPU, so these run everywhere.

#include "device/cuda/compiler.hpp"

#include <elf.h>
#include <gmock/gmock.h>

#include <clocale>
#include <cstring>
#include <set>

#include "core/files.hpp"
#include "device/cuda/monitor.hpp"
#include "tests/support/families.hpp"
#include "tests/support/problems.hpp"
#include "tests/support/system.hpp"
#include "tests/support/values.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::StartsWith;

DeviceOptions options_with(const fs::path& cache) {
  return {.sources = test_catalog().sources(), .cache_dir = cache, .nvrtc = environment("FIRTUNE_NVRTC")};
}

const GpuKernel kSmallKernel{"firtune_copy", "tuner/measure/copy_kernel.cuh", {{"kPerThread", 1}}};

std::vector<fs::path> files_under(const fs::path& folder) {
  std::vector<fs::path> files;
  for (const auto& entry : fs::recursive_directory_iterator{folder}) {
    if (entry.is_regular_file()) files.push_back(entry);
  }
  return files;
}

class EveryArchitecture : public testing::TestWithParam<int> {};

// One kernel of each family in bfloat16, whose code differs most between architectures, and in one other
// type.
TEST_P(EveryArchitecture, CompilesASampleOfEveryFamily) {
  Compiler compiler{options_with({}), GetParam(), 13};
  const DeviceInfo device{
      {DeviceKind::cuda, "any", "sm_" + std::to_string(GetParam()), "nvrtc"}, 80, 64 << 10};
  const DType other = std::array{DType::float16, DType::float32, DType::float64}[GetParam() % 11 % 3];
  std::set<std::pair<const Family*, DType>> done;
  std::set<const Family*> missing;
  for (const Problem& sample : sample_problems(0)) {
    for (const DType wanted : {DType::bfloat16, other}) {
      const DType dtype = sample.dtype() == DType::uint8 ? DType::uint8 : wanted;
      const Problem problem{sample.op(), sample.values(), dtype, sample.shape(), sample.layout()};
      for (const Family* family : test_catalog().families(problem, DeviceKind::cuda)) missing.insert(family);
      for (const Config& config : family_defaults(problem, device, false)) {
        if (!done.emplace(test_catalog().find(config.family, problem, DeviceKind::cuda), dtype).second)
          continue;
        for (const Launch& launch : test_catalog().lower(config, problem, device).launches) {
          const GpuKernel& kernel = std::get<GpuCall>(launch.call).kernel;
          EXPECT_THAT(compiler.code(kernel), HasSubstr(kernel.name));
        }
      }
    }
  }
  for (const auto& compiled : done) missing.erase(compiled.first);
  if (GetParam() < 80)
    std::erase_if(missing, [](const Family* family) {
      return family->name == "tensor_core" || family->name == "toeplitz";
    });
  EXPECT_THAT(missing, testing::IsEmpty());
}

INSTANTIATE_TEST_SUITE_P(Nvrtc, EveryArchitecture, testing::Values(75, 80, 86, 89, 90, 100, 120),
                         testing::PrintToStringParamName());

// The bytes of a cubin's instructions.
std::size_t code_bytes(const std::string& cubin) {
  Elf64_Ehdr header;
  std::memcpy(&header, cubin.data(), sizeof header);
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  std::memcpy(sections.data(), &cubin[header.e_shoff], sections.size() * sizeof(Elf64_Shdr));
  std::size_t bytes = 0;
  for (const Elf64_Shdr& section : sections)
    bytes += (section.sh_flags & SHF_EXECINSTR) != 0 ? section.sh_size : 0;
  return bytes;
}

TEST(Compiler, TheDefaultsForLargeFiltersFitTheInstructionCache) {
  Compiler compiler{options_with({}), 90, 13};
  const DeviceInfo card{{DeviceKind::cuda, "any", "sm_90"}, 132, 227 << 10};
  for (const std::string filter : {"[9,9],'down':3", "[12,12],'down':2", "[12],'down':2", "[8,8]"}) {
    const Problem problem = problem_from(
        "'op':'upfirdn2d','dtype':'float16','layout':'nhwc','shape':[8,48,216,224],'filter_shape':" + filter);
    const Config config = test_catalog().default_config(problem, card);
    for (const Launch& launch : test_catalog().lower(config, problem, card).launches)
      EXPECT_LT(code_bytes(compiler.code(std::get<GpuCall>(launch.call).kernel)), 96 << 10) << filter;
  }
}

TEST(Compiler, ACardNewerThanTheCompilerGetsPtx) {
  Compiler compiler{options_with({}), 990, 13};
  EXPECT_THAT(compiler.nvrtc().target(), StartsWith("compute_"));
  EXPECT_THAT(compiler.code(kSmallKernel), HasSubstr(".entry firtune_copy"));
}

TEST(Compiler, NamesEachNvrtcThatDoesNotServe) {
  EXPECT_THAT([] { Nvrtc("/nowhere/libnvrtc.so", 90, 13); },
              testing::ThrowsMessage<NoDevice>(HasSubstr("/nowhere/libnvrtc.so")));
  EXPECT_THAT([] { Nvrtc("", 90, 11); }, testing::ThrowsMessage<NoDevice>(HasSubstr("a CUDA 11 driver")));
}

TEST(Compiler, AFailureCarriesTheLog) {
  Compiler compiler{options_with({}), 90, 13};
  EXPECT_THAT(
      [&] {
        compiler.code({"broken", kSmallKernel.file, {}});
      },
      testing::ThrowsMessage<DeviceError>(HasSubstr("kPerThread")));
}

class FakeNvidia : public testing::Test {
 protected:
  void SetUp() override {
    const fs::path nvrtc = Nvrtc{environment("FIRTUNE_NVRTC"), 90, 13}.path();
    const Finished built = run_program(
        {"cc", "-shared", "-fPIC", "tests/device/fake_nvidia.c", "-o", library, "-Wl,--no-as-needed", nvrtc});
    ASSERT_EQ(built.status, 0) << built.err;
  }

  const ScratchDir dir;
  const std::string library = dir / "libfake.so";
};

TEST_F(FakeNvidia, ACompileLeavesTheThreadsLocaleAlone) {
  Sources sources;
  sources.add("empty.cuh", "");
  std::ignore = Nvrtc{library, 90, 13}.compile({"empty", "empty.cuh"}, sources);
  EXPECT_EQ(uselocale(nullptr), LC_GLOBAL_LOCALE);
}

TEST_F(FakeNvidia, TheMonitorCountsAMigInstancesOwnProcessesAndAdmitsWhatItCannotTell) {
  const auto read = [&](unsigned char first, const char* card = "0000:01:00.0") {
    return Monitor{card, {first, 0xab}, library}.read();
  };
  EXPECT_EQ(read(1), (Conditions{.throttled = true, .other_processes = 2, .power_capped = true}));
  EXPECT_EQ(read(2), (Conditions{.throttled = true, .power_capped = true}));
  for (const unsigned char silent : {3, 4, 5})
    EXPECT_EQ(read(silent), (Conditions{.throttled = true, .unknown = true, .power_capped = true}));
  EXPECT_EQ(read(2, "0000:02:00.0"), Conditions{.unknown = true});
  EXPECT_EQ(Monitor("0000:01:00.0", {}, "/nowhere").read(), Conditions{.unknown = true});
}

TEST(KernelDir, RefusesAChangeThatTheLaunchCodeWouldMiss) {
  const auto override_with = [](const std::string& name, const std::string& from, const std::string& to) {
    const ScratchDir folder;
    std::string text = read_file("kernels/" + name);
    folder.write(name, text.replace(text.find(from), from.size(), to));
    Sources sources = builtin_sources();
    sources.override_from(folder.path());
    EXPECT_EQ(sources.closure({"kernels/" + name}).at("kernels/" + name), text);
  };
  const auto refused = testing::ThrowsMessage<InputError>(HasSubstr("Rebuild"));
  EXPECT_THAT([&] { override_with("upfirdn2d/tiled.cuh", "Params {", "Params { int more;"); }, refused);
  EXPECT_THAT([&] { override_with("common/portable.cuh", "int shift = 0", "int shift = 1"); }, refused);
  EXPECT_THAT([&] { override_with("upfirdn2d/gather.cuh", "Index end;", "Index end, more;"); }, refused);
  override_with("upfirdn2d/tiled.cuh", "Params {", "Params\r\n{  // int more;\r\n");
  override_with("upfirdn2d/gather.cuh", "total += sum", "total -= sum");
  override_with("upfirdn2d/tiled.cuh", "extern \"C\"", "struct More;\nextern \"C\"");
}

TEST(CompileCache, HasAnEntryPerSourceAndArchitecture) {
  const ScratchDir cache;
  const std::string code = Compiler{options_with(cache.path()), 90, 13}.code(kSmallKernel);
  const fs::path entry = files_under(cache.path()).at(0);
  const fs::file_time_type long_ago = fs::last_write_time(entry) - std::chrono::hours{1};
  fs::last_write_time(entry, long_ago);
  EXPECT_EQ(Compiler(options_with(cache.path()), 90, 13).code(kSmallKernel), code);
  EXPECT_EQ(fs::last_write_time(entry), long_ago);

  Compiler{options_with(cache.path()), 80, 13}.code(kSmallKernel);
  DeviceOptions edited = options_with(cache.path());
  const std::string header =
      edited.sources.closure({"kernels/common/pack.cuh"}).at("kernels/common/pack.cuh") + "\n";
  edited.sources.add(std::array{EmbeddedFile{"kernels/common/pack.cuh", header}});
  Compiler{edited, 90, 13}.code(kSmallKernel);
  EXPECT_EQ(files_under(cache.path()).size(), 3U);
}

TEST(CompileCache, RebuildsADamagedEntry) {
  const ScratchDir cache;
  Compiler compiler{options_with(cache.path()), 90, 13};
  const std::string code = compiler.code(kSmallKernel);
  const fs::path entry = files_under(cache.path()).at(0);
  const std::string whole = read_file(entry);
  for (const std::string& damaged :
       {std::string{}, whole.substr(0, 9), whole.substr(0, whole.size() / 2), "x" + whole.substr(1)}) {
    write_file_atomically(entry, damaged, Durability::cache);
    EXPECT_TRUE(compiler.code(kSmallKernel) == code);
    EXPECT_TRUE(read_file(entry) == whole);
  }
}

TEST(CompileCache, OneThatCannotBeWrittenWarnsOnce) {
  const ScratchDir scratch;
  DeviceOptions options = options_with(scratch.write("a-file", ""));
  std::vector<std::string> warnings;
  options.warn = [&](const std::string& message) { warnings.push_back(message); };
  Compiler compiler{options, 90, 13};
  EXPECT_EQ(compiler.code(kSmallKernel), compiler.code(kSmallKernel));
  EXPECT_THAT(warnings, testing::ElementsAre(HasSubstr("FIRTUNE_CACHE")));
}

TEST(Compiler, DumpsSourceHeadersAndCode) {
  const ScratchDir dump;
  DeviceOptions options = options_with({});
  options.dump_dir = dump.path();
  Compiler compiler{options, 90, 13};
  compiler.dump(kSmallKernel, compiler.code(kSmallKernel));
  std::set<std::string> extensions;
  for (const fs::path& file : files_under(dump.path())) extensions.insert(file.extension());
  EXPECT_EQ(extensions, (std::set<std::string>{".cu", ".cubin", ".cuh"}));
}

}  // namespace
}  // namespace ft
