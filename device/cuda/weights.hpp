// The constants of plans, on a GPU.
//
// They must not be freed under a launch that reads them. cuMemFree need not wait for one, and to wait for the
// whole context would break any graph capture in it. So an event follows each launch, and the memory is freed
// once those have passed. That costs the host time, which most programs are spared: the first few megabytes
// of weights are kept for good.
#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <unordered_map>
#include <vector>

#include "device/cuda/driver.hpp"
#include "device/device.hpp"

namespace ft {

class Context;

class Weights {
 public:
  Weights(const Context& context, Buffer memory, std::int64_t bytes, bool kept)
      : context_{context}, memory_{std::move(memory)}, bytes_{bytes}, kept_{kept} {}

  [[nodiscard]] const void* address() const { return memory_.get(); }

  // After each launch that reads them. A graph that is being captured becomes a co-owner.
  static void note_launch(const std::shared_ptr<Weights>& weights, CUstream stream) {
    if (!weights->kept_) track(weights, stream);
  }

 private:
  friend class WeightStore;

  // Follows the latest launch on one stream.
  struct Mark {
    unsigned long long stream_id;
    std::shared_ptr<CUevent_st> event;

    [[nodiscard]] bool passed() const;
  };

  static void track(const std::shared_ptr<Weights>& weights, CUstream stream);
  void mark(CUstream stream);

  const Context& context_;
  Buffer memory_;
  std::int64_t bytes_;
  bool kept_;

  std::mutex mutex_;
  std::vector<Mark> marks_;
  cuuint64_t pinned_capture_ = ~cuuint64_t{0};
};

// Safe from many threads.
class WeightStore {
 public:
  static constexpr std::int64_t kKeptBytes = 8 << 20;

  WeightStore(const Context& context, CUstream upload_stream)
      : context_{context}, upload_stream_{upload_stream} {}

  // A copy of `bytes`, ready when this returns. The last reference may be dropped anywhere, even where CUDA
  // must not be called: the memory is freed by a later call of this function.
  [[nodiscard]] std::shared_ptr<Weights> upload(const std::vector<std::byte>& bytes);

 private:
  [[nodiscard]] Buffer copy_of(const std::vector<std::byte>& bytes) const;
  void drop(Weights* weights);
  void free_dropped();

  const Context& context_;
  CUstream upload_stream_;

  std::mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Weights>> kept_;  // by digest
  std::int64_t kept_bytes_ = 0;

  // Under fork_safe_mutex(), since a forked child may release its parent's plans.
  std::vector<Weights*> dropped_;
  std::int64_t dropped_bytes_ = 0;
};

}  // namespace ft
