#include "device/cuda/precompile.hpp"

#include <fmt/format.h>

#include <exception>
#include <mutex>

#include "device/cpu/threads.hpp"
#include "device/cuda/compiler.hpp"

namespace ft {

std::string precompile(const std::vector<GpuKernel>& kernels, const Architecture& architecture,
                       const DeviceOptions& options, const std::function<void(double)>& progress) {
  constexpr int kNewestDriver = 13;
  const Nvrtc nvrtc{options.nvrtc, architecture.capability, kNewestDriver};
  if (nvrtc.makes_ptx()) {
    throw NoDevice{fmt::format("NVRTC {} ({}) is older than {}.\n  Set FIRTUNE_NVRTC to a newer libnvrtc.so.",
                               nvrtc.version(), nvrtc.path(), architecture.name())};
  }
  const Compiler compiler{options, architecture.capability, kNewestDriver};

  std::mutex mutex;
  std::exception_ptr failure;
  double done = 0;
  parallel_for(available_threads(), std::ssize(kernels), [&](std::int64_t index) {
    if (const std::lock_guard lock{mutex}; failure) return;
    try {
      compiler.keep(kernels[index]);
      const std::lock_guard lock{mutex};
      progress(++done / static_cast<double>(kernels.size()));
    } catch (const std::exception&) {
      const std::lock_guard lock{mutex};
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  return compiler.version();
}

}  // namespace ft
