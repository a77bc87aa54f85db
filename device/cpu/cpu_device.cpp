#include "device/cpu/cpu_device.hpp"

#include <fmt/format.h>
#include <sys/resource.h>
#include <sys/utsname.h>

#include <algorithm>
#include <chrono>
#include <cstdlib>
#include <fstream>
#include <limits>

#include "core/text.hpp"
#include "device/cpu/cgroup.hpp"
#include "device/cpu/threads.hpp"

namespace ft {
namespace {

// The value of a "key : value" line, as /proc has them; empty where there is none.
std::string proc_value(const char* path, std::string_view key) {
  std::ifstream file{path};
  for (std::string line; std::getline(file, line);) {
    if (!line.starts_with(key)) continue;
    return line.substr(std::min(line.size(), line.find_first_not_of(" \t", line.find(':') + 1)));
  }
  return {};
}

DeviceIdentity identify(InstructionSet set) {
  utsname system{};
  uname(&system);
  const std::string model = proc_value("/proc/cpuinfo", "model name");
#ifdef __clang__
  const std::string toolchain = fmt::format("clang {}.{}", __clang_major__, __clang_minor__);
#else
  const std::string toolchain = fmt::format("gcc {}.{}", __GNUC__, __GNUC_MINOR__);
#endif
  return {DeviceKind::cpu, model.empty() ? "CPU" : model, architecture_of(system.machine, set), toolchain};
}

class CpuPlan final : public Plan {
 public:
  CpuPlan(Recipe recipe, int threads) : Plan{recipe}, recipe_{std::move(recipe)}, threads_{threads} {}

  void run(const RunArguments& run) const override {
    for (const Launch& launch : recipe_.launches) {
      const auto& call = std::get<CpuCall>(launch.call);
      const KernelArguments arguments = resolve_bindings(launch, run, recipe_.constants.data());
      parallel_for(threads_, call.tasks, [&](std::int64_t index) { call.task(arguments, index); });
    }
  }

 private:
  Recipe recipe_;
  int threads_;
};

}  // namespace

std::int64_t free_host_bytes() {
  std::int64_t bytes = std::numeric_limits<std::int64_t>::max();
  if (const std::string kibibytes = proc_value("/proc/meminfo", "MemAvailable"); !kibibytes.empty()) {
    bytes = std::stoll(kibibytes) * 1024;
  }
  bytes = std::min(bytes, cgroup_free_bytes().value_or(bytes));
  if (rlimit limit{}; getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur < static_cast<rlim_t>(bytes)) {
    bytes = static_cast<std::int64_t>(limit.rlim_cur);
  }
  return bytes;
}

CpuDevice::CpuDevice(int threads, InstructionSet set)
    : info_{.identity = identify(set), .processors = threads > 0 ? threads : available_threads()} {}

std::unique_ptr<Plan> CpuDevice::load(Recipe recipe) {
  return std::make_unique<CpuPlan>(std::move(recipe), info_.processors);
}

std::int64_t CpuDevice::free_bytes() { return free_host_bytes(); }

Buffer CpuDevice::allocate(std::int64_t bytes) {
  void* memory = nullptr;
  if (posix_memalign(&memory, 256, bytes) != 0) {
    throw OutOfMemory{fmt::format("the host has no room for {}", bytes_text(static_cast<double>(bytes)))};
  }
  return {static_cast<std::byte*>(memory), std::free};
}

void CpuDevice::copy(void* target, const void* source, std::int64_t bytes) {
  std::copy_n(static_cast<const std::byte*>(source), bytes, static_cast<std::byte*>(target));
}

void CpuDevice::fill(void* target, std::uint16_t pattern, std::int64_t bytes) {
  std::fill_n(static_cast<std::uint16_t*>(target), bytes / 2, pattern);
}

// The calls go round and round, so that each finds its buffers cold, but one replay takes only as many
// as the clock needs.
Replay CpuDevice::record(int calls, std::function<void(int)> call) {
  return [calls, call = std::move(call), next = 0](int count) mutable {
    using Clock = std::chrono::steady_clock;
    constexpr std::chrono::milliseconds kLongEnough{4};
    std::vector<double> seconds;
    while (std::ssize(seconds) < count) {
      const Clock::time_point start = Clock::now();
      int done = 0;
      for (; done < calls && Clock::now() - start < kLongEnough; ++done, next = (next + 1) % calls)
        call(next);
      seconds.push_back(std::chrono::duration<double>{Clock::now() - start}.count() / std::max(done, 1));
    }
    return seconds;
  };
}

}  // namespace ft
