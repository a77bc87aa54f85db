#include "device/cuda/context.hpp"

#include <algorithm>
#include <map>

#include "core/integers.hpp"

namespace ft {

Context& Context::of(int ordinal) {
  static std::mutex mutex;
  static auto& contexts = *new std::map<int, Context*>;
  const std::lock_guard lock{mutex};
  Context*& context = contexts[ordinal];
  if (context == nullptr) context = new Context{ordinal};
  return *context;
}

Context::Context(int ordinal) {
  CUdevice device = 0;
  check(driver().cuDeviceGet(&device, ordinal), "finding the GPU");
  check(driver().cuDevicePrimaryCtxRetain(&handle_, device), "opening the GPU");
  upload_stream_ = new_stream();
}

CUstream Context::new_stream() const {
  const InContext in{handle_};
  CUstream stream = nullptr;
  check(driver().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING), "making a stream");
  return stream;
}

Buffer Context::allocate(std::int64_t bytes) const {
  const InContext in{handle_};
  CUdeviceptr address = 0;
  check(driver().cuMemAlloc(&address, std::max<std::int64_t>(bytes, 1)), "allocating GPU memory");
  // NOLINTNEXTLINE(performance-no-int-to-ptr): the driver gives addresses as integers
  return {reinterpret_cast<std::byte*>(address), [context = handle_](std::byte* memory) {
            const InContext in{context};
            driver().cuMemFree(device_address(memory));
          }};
}

Buffer Context::constants(const std::vector<std::byte>& bytes) {
  // cuMemFree waits for the launches that may still read the memory, so free seldom and much at once.
  constexpr std::int64_t kFreeFrom = 4 << 20;
  const BesideCapture beside;
  std::vector<Buffer> to_free;
  {
    const std::lock_guard lock{mutex_};
    if (dropped_bytes_ >= kFreeFrom) {
      to_free.swap(dropped_);
      dropped_bytes_ = 0;
    }
  }
  to_free.clear();

  const InContext in{handle_};
  Buffer memory = allocate(std::ssize(bytes));
  check(driver().cuMemcpyHtoDAsync(device_address(memory.get()), bytes.data(), bytes.size(), upload_stream_),
        "copying weights");
  check(driver().cuStreamSynchronize(upload_stream_), "copying weights");
  return {memory.get(), [this, memory, size = round_up(std::ssize(bytes), 512)](std::byte*) mutable {
            const std::lock_guard lock{mutex_};
            dropped_.push_back(std::move(memory));
            dropped_bytes_ += size;
          }};
}

}  // namespace ft
