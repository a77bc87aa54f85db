#include "device/cuda/nvrtc.hpp"

#include <fmt/format.h>
#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <clocale>

#include "core/text.hpp"
#include "device/cuda/library.hpp"
#include "device/recipe.hpp"

namespace ft {

struct Nvrtc::Api {
  const Library library;

  FT_IMPORT(nvrtcVersion);
  FT_IMPORT(nvrtcGetErrorString);
  FT_IMPORT(nvrtcGetNumSupportedArchs);
  FT_IMPORT(nvrtcGetSupportedArchs);
  FT_IMPORT(nvrtcCreateProgram);
  FT_IMPORT(nvrtcDestroyProgram);
  FT_IMPORT(nvrtcCompileProgram);
  FT_IMPORT(nvrtcGetProgramLogSize);
  FT_IMPORT(nvrtcGetProgramLog);
  FT_IMPORT(nvrtcGetCUBINSize);
  FT_IMPORT(nvrtcGetCUBIN);
  FT_IMPORT(nvrtcGetPTXSize);
  FT_IMPORT(nvrtcGetPTX);
};

namespace {

// The loader's own search comes first: it finds a copy that the program, or PyTorch, has loaded.
constexpr std::array kFolders{
    "",
#ifdef FIRTUNE_NVRTC_DIR
    FIRTUNE_NVRTC_DIR "/",
#endif
    "/usr/local/cuda/lib64/",
};

std::vector<std::string> candidates(const std::string& list) {
  std::vector<std::string> paths;
  for (const std::string& item : split(list, ':')) {
    if (!item.empty()) {
      paths.push_back(item);
      continue;
    }
    for (const std::string folder : kFolders) {
      for (const char* name : {"libnvrtc.so.13", "libnvrtc.so.12"}) paths.push_back(folder + name);
    }
  }
  return paths;
}

std::vector<const char*> c_strings(const std::vector<std::string>& strings) {
  std::vector<const char*> pointers(strings.size());
  std::transform(strings.begin(), strings.end(), pointers.begin(), [](const auto& s) { return s.c_str(); });
  return pointers;
}

}  // namespace

Nvrtc::Nvrtc(const std::string& paths, int capability, int driver_major) {
  std::string refusals;
  for (const std::string& candidate : candidates(paths)) {
    const std::string refusal = try_open(candidate, capability, driver_major);
    if (refusal.empty()) return;
    refusals += "\n    " + refusal;
  }
  throw NoDevice{
      fmt::format("found no NVRTC for sm_{} and a CUDA {} driver:{}\n"
                  "  Install the CUDA Toolkit or the Python extra firtune[nvrtc], or set FIRTUNE_NVRTC to a "
                  "libnvrtc.so.",
                  capability, driver_major, refusals)};
}

std::string Nvrtc::try_open(const std::string& path, int capability, int driver_major) {
  const Library library{path};
  if (!library) return library.error();
  const Api api{library};
  int major = 0;
  int minor = 0;
  api.nvrtcVersion(&major, &minor);
  if (major < 12 || major > driver_major) return fmt::format("{} is version {}.{}", path, major, minor);

  int count = 0;
  api.nvrtcGetNumSupportedArchs(&count);
  std::vector<int> supported(count);
  api.nvrtcGetSupportedArchs(supported.data());
  supported_ = supported;
  std::erase_if(supported, [&](int architecture) { return architecture > capability; });
  if (supported.empty()) return fmt::format("{} no longer compiles for sm_{}", path, capability);
  const int best = *std::max_element(supported.begin(), supported.end());

  Dl_info loaded{};
  dladdr(reinterpret_cast<const void*>(api.nvrtcVersion), &loaded);
  path_ = loaded.dli_fname;
  version_ = fmt::format("{}.{}", major, minor);
  target_ = fmt::format("{}_{}", best == capability ? "sm" : "compute", best);
  api_ = std::make_shared<Api>(api);
  // NVRTC opens its companion by bare name, which fails outside the loader's path unless it is open already.
  const Library builtins{std::filesystem::path{path_}.replace_filename("libnvrtc-builtins.so." + version_)};
  return {};
}

std::string Nvrtc::compile(const std::string& name, const std::string& source,
                           const Sources::Files& headers) const {
  std::vector<const char*> paths;
  std::vector<const char*> texts;
  for (const auto& [path, text] : headers) {
    paths.push_back(path.c_str());
    texts.push_back(text.c_str());
  }
  nvrtcProgram program = nullptr;
  nvrtcResult result = api_->nvrtcCreateProgram(&program, source.c_str(), (name + ".cu").c_str(),
                                                static_cast<int>(paths.size()), texts.data(), paths.data());
  const std::unique_ptr<nvrtcProgram, decltype(api_->nvrtcDestroyProgram)> owner{&program,
                                                                                 api_->nvrtcDestroyProgram};
  const auto fetch = [&](auto* get_size, auto* get) {
    std::size_t size = 0;
    get_size(program, &size);
    std::string bytes(size, '\0');
    get(program, bytes.data());
    return bytes;
  };
  if (result == NVRTC_SUCCESS) {
    const std::vector<std::string> flags = compiler_options(target_);
    // NVRTC before 12.6.2 leaves the thread in the C locale, in which Python cannot read UTF-8.
    const locale_t locale = uselocale(nullptr);
    result = api_->nvrtcCompileProgram(program, static_cast<int>(flags.size()), c_strings(flags).data());
    uselocale(locale);
  }
  if (result != NVRTC_SUCCESS) {
    const std::string log = fetch(api_->nvrtcGetProgramLogSize, api_->nvrtcGetProgramLog);
    throw DeviceError{fmt::format("{} did not compile ({}):\n{}", name, api_->nvrtcGetErrorString(result),
                                  log.substr(0, log.find('\0')))};
  }
  return makes_ptx() ? fetch(api_->nvrtcGetPTXSize, api_->nvrtcGetPTX)
                     : fetch(api_->nvrtcGetCUBINSize, api_->nvrtcGetCUBIN);
}

}  // namespace ft
