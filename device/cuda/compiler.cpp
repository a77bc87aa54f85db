#include "device/cuda/compiler.hpp"

#include <fmt/core.h>

#include "core/files.hpp"
#include "core/text.hpp"
#include "device/range.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

std::optional<std::string> read_entry(const fs::path& entry) try {
  const std::string bytes = read_file(entry);
  const std::string code = bytes.substr(0, bytes.size() - digest("").size());
  if (bytes.substr(code.size()) != digest(code)) return {};
  return code;
} catch (const InputError&) {
  return {};
}

std::string describe(const GpuKernel& kernel) {
  std::string text = kernel.name;
  for (const auto& [constant, value] : kernel.constants) text += fmt::format(" {}={}", constant, value);
  return text;
}

}  // namespace

Compiler::Compiler(DeviceOptions options, int capability, int driver_major)
    : options_{std::move(options)}, nvrtc_{options_.nvrtc, capability, driver_major} {}

std::string Compiler::code(const GpuKernel& kernel) {
  const std::string source = kernel.source();
  const Sources::Files headers = options_.sources.closure({kernel.file});
  const std::string key = digest(source + Sources::digest(headers) + join(nvrtc_.options(), " "));
  {
    std::unique_lock lock{mutex_};
    finished_.wait(lock, [&] { return in_progress_.insert(key).second; });
  }
  const auto release = [this](const std::string* claimed) {
    const std::lock_guard lock{mutex_};
    in_progress_.erase(*claimed);
    finished_.notify_all();
  };
  const std::unique_ptr<const std::string, decltype(release)> claim{&key, release};

  const auto compile = [&] {
    const Range range{"compile " + describe(kernel)};
    return nvrtc_.compile(kernel.name, source, headers);
  };
  if (options_.cache_dir.empty()) return compile();
  const fs::path entry =
      options_.cache_dir / nvrtc_.target() / fmt::format("{}-{}.nvrtc{}", kernel.name, key, nvrtc_.version());
  if (auto cached = read_entry(entry)) return *std::move(cached);
  std::string code = compile();
  store(entry, code);
  return code;
}

void Compiler::store(const fs::path& entry, const std::string& code) try {
  fs::create_directories(entry.parent_path());
  write_file_atomically(entry, code + digest(code), Durability::cache);
} catch (const std::runtime_error&) {
  std::call_once(warned_, [&] {
    options_.warn(
        fmt::format("the compile cache {} cannot be written, so kernels are compiled anew each "
                    "time. Set FIRTUNE_CACHE to a folder that can.",
                    options_.cache_dir.string()));
  });
}

void Compiler::dump(const GpuKernel& kernel, const std::string& code) const {
  if (options_.dump_dir.empty()) return;
  const auto write = [&](const std::string& name, const std::string& bytes) {
    fs::create_directories((options_.dump_dir / name).parent_path());
    write_file_atomically(options_.dump_dir / name, bytes, Durability::cache);
  };
  const std::string stem = kernel.name + "-" + digest(kernel.source()).substr(0, 8);
  write(stem + ".cu", kernel.source());
  write(stem + (nvrtc_.makes_ptx() ? ".ptx" : ".cubin"), code);
  for (const auto& [path, text] : options_.sources.closure({kernel.file})) write(path, text);
}

}  // namespace ft
