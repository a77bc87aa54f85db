#include "device/cuda/driver.hpp"

#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <filesystem>

namespace ft {
namespace {

std::atomic<bool> started{false};  // or is starting
bool forked_since = false;
[[maybe_unused]] const int registered = pthread_atfork(nullptr, nullptr, [] { forked_since = started; });

[[noreturn]] void refuse_in_child() {
  throw NoDevice{
      "this process was forked after CUDA had started, and CUDA does not work in such a child.\n"
      "  Fork before the first use of the GPU, or start a new program (in Python, the start method "
      "\"spawn\")."};
}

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
  started = true;
  const CUresult result = api.cuInit(0);
  if (result == CUDA_SUCCESS) return new Driver{api};  // never freed: plans may outlive every static object
  started = false;
  if (result == CUDA_ERROR_NO_DEVICE || (result == CUDA_ERROR_STUB_LIBRARY && !card_present)) return nullptr;
  if (result == CUDA_ERROR_NOT_INITIALIZED) refuse_in_child();  // another library had started it
  throw unusable(describe(api, result));
}

}  // namespace

const Driver* find_driver() {
  if (forked_since) refuse_in_child();
  static std::atomic<const Driver*> opened{nullptr};
  if (const Driver* api = opened) return api;
  // No lock, which a child could inherit: threads that come together each open it, and that does no harm.
  return opened = open_driver();
}

const Driver& driver() {
  const Driver* found = find_driver();
  if (found == nullptr) {
    throw NoDevice{"no CUDA device was found.\n  Check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the CPU."};
  }
  return *found;
}

int attribute(CUdevice device, CUdevice_attribute which) {
  int value = 0;
  check(driver().cuDeviceGetAttribute(&value, which, device), "asking after the GPU");
  return value;
}

bool in_green_context(CUdevice device) {
  const Driver& api = driver();
  void* green = nullptr;
  CUdevice current = 0;
  // The null stream stands for the current context.
  return api.green_context_of != nullptr && api.green_context_of(nullptr, &green) == CUDA_SUCCESS &&
         green != nullptr && api.cuCtxGetDevice(&current) == CUDA_SUCCESS && current == device;
}

void throw_cuda_error(CUresult result, const char* what) {
  const std::string message = fmt::format("{} failed: {}", what, describe(driver(), result));
  if (result == CUDA_ERROR_OUT_OF_MEMORY) throw OutOfMemory{message};
  throw DeviceError{message};
}

}  // namespace ft
