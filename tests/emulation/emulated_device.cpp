#include "tests/emulation/emulated_device.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "core/files.hpp"
#include "core/text.hpp"
#include "tests/emulation/fibers.hpp"
#include "tests/support/system.hpp"

namespace ft {
namespace {

namespace fs = std::filesystem;

class EmulatedPlan final : public Plan {
 public:
  EmulatedPlan(Recipe recipe, std::vector<void*> libraries)
      : Plan{recipe}, recipe_{std::move(recipe)}, libraries_{std::move(libraries)} {}

  void run(const RunArguments& run) const override {
    const OperandAddresses addresses{run, recipe_.constants.data()};
    for (std::size_t i = 0; i < libraries_.size(); ++i) {
      const auto& call = std::get<GpuCall>(recipe_.launches[i].call);
      check_launch(call, reinterpret_cast<int (*)()>(dlsym(libraries_[i], "ft_max_threads"))());
      auto* entry = reinterpret_cast<void (*)(const void*, const void*, void*, const void*)>(
          dlsym(libraries_[i], "ft_entry"));
      const KernelArguments a = addresses.of(recipe_.launches[i]);
      run_grid(call, backwards_, [&] { entry(a.source, a.weights, a.target, a.parameters); });
    }
    backwards_ = !backwards_;
  }

 private:
  static void check_launch(const GpuCall& call, int max_threads) {
    const std::int64_t threads = call.block.x * call.block.y * call.block.z;
    if (threads < 1 || threads > max_threads || std::min({call.grid.x, call.grid.y, call.grid.z}) < 1 ||
        std::max(call.grid.y, call.grid.z) > 65535 || call.shared_bytes > 227 << 10) {
      throw DeviceError{"a GPU would refuse this launch"};
    }
  }

  Recipe recipe_;
  std::vector<void*> libraries_;
  mutable bool backwards_ = false;
};

}  // namespace

fs::path EmulatedDevice::build(const GpuKernel& kernel) {
  static const std::string shim = read_file(FIRTUNE_SOURCE_DIR "/tests/emulation/shim.hpp");
  Sources::Files files = sources_.closure({kernel.file});
  std::string source = kernel.source();
  files["main.cpp"] = source.insert(source.find('\n') + 1, "#include \"shim.hpp\"\n");
  files["shim.hpp"] = shim;
  fs::path library = fs::path{FIRTUNE_BINARY_DIR} / "emulated" / (Sources::digest(files) + ".so");
  if (fs::exists(library)) return library;

  const ScratchDir scratch;
  for (const auto& [path, text] : files) scratch.write(path, text);
  const Finished compiler =
      run_program({FIRTUNE_CXX, "-std=c++17", "-g1", "-shared", "-fPIC", "-fno-strict-aliasing",
                   "-fsanitize=address,undefined", "-fno-sanitize-recover=all", "-Wall", "-Werror", "-I",
                   scratch.path(), scratch / "main.cpp", "-o", scratch / "kernel.so"});
  if (compiler.status != 0)
    throw DeviceError{fmt::format("{} did not compile:\n{}", kernel.name, compiler.err)};
  fs::create_directories(library.parent_path());
  write_file_atomically(library, read_file(scratch / "kernel.so"), Durability::cache);
  return library;
}

std::unique_ptr<Plan> EmulatedDevice::load(Recipe recipe) {
  std::vector<void*> libraries;
  for (const Launch& launch : recipe.launches) {
    libraries.push_back(dlopen(build(std::get<GpuCall>(launch.call).kernel).c_str(), RTLD_NOW | RTLD_LOCAL));
    if (libraries.back() == nullptr) throw DeviceError{dlerror()};
  }
  return std::make_unique<EmulatedPlan>(std::move(recipe), std::move(libraries));
}

}  // namespace ft
