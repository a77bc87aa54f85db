#include "device/cuda/driver.hpp"

#include <fmt/format.h>

#include <filesystem>

namespace ft {
namespace {

std::string describe(const Driver& api, CUresult result) {
  const char* name = nullptr;
  const char* text = nullptr;
  api.cuGetErrorName(result, &name);
  api.cuGetErrorString(result, &text);
  if (name == nullptr || text == nullptr) return fmt::format("CUDA error {}", static_cast<int>(result));
  return fmt::format("{} ({})", text, name);
}

const Driver* open_driver() {
  const auto unusable = [](const std::string& why) {
    return NoDevice{
        fmt::format("this machine has an NVIDIA GPU, but its driver does not work: {}.\n"
                    "  Repair the driver, or ask for the CPU (--device cpu).",
                    why)};
  };
  const bool card_present = std::filesystem::exists("/dev/nvidiactl");
  const Library library{"libcuda.so.1"};
  if (!library) {
    if (card_present) throw unusable(library.error());
    return nullptr;
  }
  const Driver api{library};
  const CUresult result = api.cuInit(0);
  if (result == CUDA_SUCCESS) return new Driver{api};  // never freed: plans may outlive every static object
  if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_ERROR_STUB_LIBRARY && !card_present)) return nullptr;
  throw unusable(describe(api, result));
}

}  // namespace

const Driver* find_driver() {
  static const Driver* const found = open_driver();
  return found;
}

const Driver& driver() {
  const Driver* found = find_driver();
  if (found == nullptr) {
    throw NoDevice{"no CUDA device was found.\n  Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU."};
  }
  return *found;
}

void throw_cuda_error(CUresult result, const char* what) {
  const std::string message = fmt::format("{} failed: {}", what, describe(driver(), result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory{message};
  throw DeviceError{message};
}

}  // namespace ft
