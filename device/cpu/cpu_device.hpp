// The host as a device. It never starts CUDA.
#pragma once

#include "device/cpu/instruction_set.hpp"
#include "device/device.hpp"

namespace ft {

class CpuDevice : public Device {
 public:
  // 0 threads: all that the process may use. `set` is one of instruction_sets().
  explicit CpuDevice(int threads, InstructionSet set = instruction_sets().front());

  [[nodiscard]] const DeviceInfo& info() const override { return info_; }
  [[nodiscard]] std::unique_ptr<Plan> load(Recipe recipe) override;

  [[nodiscard]] std::int64_t free_bytes() override;
  [[nodiscard]] Buffer allocate(std::int64_t bytes) override;
  void upload(void* target, const void* source, std::int64_t bytes) override { copy(target, source, bytes); }
  void download(void* target, const void* source, std::int64_t bytes) override {
    copy(target, source, bytes);
  }
  void copy(void* target, const void* source, std::int64_t bytes) override;
  void fill(void* target, std::uint16_t pattern, std::int64_t bytes) override;

  [[nodiscard]] Replay record(int calls, std::function<void(int)> call) override;

 private:
  DeviceInfo info_;
};

// What the host can still give this process, without swapping and within its limits.
std::int64_t free_host_bytes();

}  // namespace ft
