// A device turns a recipe into a plan, and holds the memory that plans work on.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/errors.hpp"
#include "core/identity.hpp"
#include "core/trial.hpp"
#include "device/recipe.hpp"
#include "device/sources.hpp"

namespace ft {

// All that a family may know of the device.
struct DeviceInfo {
  DeviceIdentity identity;
  int processors = 1;                 // multiprocessors, or CPU threads
  std::int64_t max_shared_bytes = 0;  // per block

  // 90 for sm_90; 0 for a CPU.
  [[nodiscard]] int capability() const;
};

struct RunArguments {
  const void* input = nullptr;
  const void* filter = nullptr;
  void* output = nullptr;
  void* workspace = nullptr;
  void* stream = nullptr;
};

// What each Operand stands for in one run.
class OperandAddresses {
 public:
  OperandAddresses(const RunArguments& run, const void* constants)
      : addresses_{nullptr, run.input, run.filter, run.output, run.workspace, constants} {}

  [[nodiscard]] KernelArguments of(const Launch& launch) const {
    return {at(launch.source), at(launch.weights), const_cast<void*>(at(launch.target)),
            launch.parameters.data()};
  }

 private:
  [[nodiscard]] const void* at(Operand operand) const { return addresses_[static_cast<int>(operand)]; }

  std::array<const void*, 6> addresses_;
};

// Immutable, and safe to run from many threads. It may outlive the device that loaded it.
class Plan {
 public:
  explicit Plan(const Recipe& recipe) : workspace_bytes_{recipe.workspace_bytes}, label_{recipe.label} {}
  virtual ~Plan() = default;

  virtual void run(const RunArguments& arguments) const = 0;
  [[nodiscard]] virtual Resources resources() const { return {}; }
  [[nodiscard]] std::int64_t workspace_bytes() const { return workspace_bytes_; }
  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  std::int64_t workspace_bytes_;
  std::string label_;
};

// Device memory, aligned to 256 bytes.
using Buffer = std::shared_ptr<std::byte>;

// Runs a recorded series of calls `count` times, and gives the seconds per call of each.
using Replay = std::function<std::vector<double>(int count)>;

// `compile` and `load` are safe from many threads. The rest is for one thread that measures: its work is
// ordered on stream(), and upload and download wait for it.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual const DeviceInfo& info() const = 0;
  // Does ahead of time the slow part of loading a kernel.
  virtual void compile(const GpuKernel& /*kernel*/) {}
  [[nodiscard]] virtual std::unique_ptr<Plan> load(Recipe recipe) = 0;

  [[nodiscard]] virtual std::int64_t free_bytes() = 0;
  [[nodiscard]] virtual Buffer allocate(std::int64_t bytes) = 0;
  virtual void upload(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void download(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void copy(void* target, const void* source, std::int64_t bytes) = 0;
  virtual void fill(void* target, std::uint16_t pattern, std::int64_t bytes) = 0;

  [[nodiscard]] virtual void* stream() { return nullptr; }
  virtual void synchronize() {}
  // `call(i)` runs a plan on stream(), and stays valid as long as the replay.
  [[nodiscard]] virtual Replay record(int calls, std::function<void(int)> call) = 0;
  [[nodiscard]] virtual Conditions conditions() { return {}; }
};

struct DeviceOptions {
  Sources sources;
  std::filesystem::path cache_dir;  // empty: keep nothing on disk
  std::filesystem::path dump_dir;   // receives the source and code of each kernel that is loaded
  std::string nvrtc;                // the library to open; empty: search
  int threads = 0;                  // of the CPU; 0: all that the process may use
  Warn warn = [](const std::string&) {};

  // Fills what is still empty from FIRTUNE_CACHE (else the XDG cache) and FIRTUNE_NVRTC.
  void read_environment();
};

// Empty where the variable is unset.
std::string environment(const char* name);

}  // namespace ft
