#include "device/cuda/weights.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "core/text.hpp"
#include "device/cuda/context.hpp"
#include "device/fork.hpp"

namespace ft {

bool Weights::Mark::passed() const { return driver().cuEventQuery(event.get()) != CUDA_ERROR_NOT_READY; }

void Weights::track(const std::shared_ptr<Weights>& weights, CUstream stream) {
  using Reference = std::shared_ptr<Weights>;
  const Driver& api = driver();
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  cuuint64_t capture = 0;
  CUgraph graph = nullptr;
  check(api.capture_info(stream, &status, &capture, &graph, nullptr, nullptr), "asking after the stream");
  const std::lock_guard lock{weights->mutex_};
  if (status == CU_STREAM_CAPTURE_STATUS_NONE) return weights->mark(stream);
  if (status != CU_STREAM_CAPTURE_STATUS_ACTIVE || weights->pinned_capture_ == capture) return;

  CUuserObject owner = nullptr;
  check(
      api.cuUserObjectCreate(
          &owner, new Reference{weights}, [](void* reference) { delete static_cast<Reference*>(reference); },
          1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC),
      "pinning weights");
  check(api.cuGraphRetainUserObject(graph, owner, 1, CU_GRAPH_USER_OBJECT_MOVE), "pinning weights");
  weights->pinned_capture_ = capture;
}

void Weights::mark(CUstream stream) {
  const Driver& api = driver();
  unsigned long long id = 0;  // the handle of a destroyed stream may come again, and this does not
  check(api.cuStreamGetId(stream, &id), "asking after the stream");
  auto mark = std::find_if(marks_.begin(), marks_.end(), [&](const Mark& m) { return m.stream_id == id; });
  if (mark == marks_.end()) {
    const BesideCapture beside;
    const InContext in{context_.handle()};  // not a green one, which may end before the event does
    std::erase_if(marks_, [](const Mark& m) { return m.passed(); });
    CUevent event = nullptr;
    check(api.cuEventCreate(&event, CU_EVENT_DISABLE_TIMING), "making an event");
    mark = marks_.insert(marks_.end(), {id, {event, api.cuEventDestroy}});
  }
  check(api.cuEventRecord(mark->event.get(), stream), "recording an event");
}

std::shared_ptr<Weights> WeightStore::upload(const std::vector<std::byte>& bytes) {
  const InContext in{context_.handle()};
  const BesideCapture beside;
  free_dropped();
  const std::int64_t size = round_up(std::ssize(bytes), 512);  // as the driver does
  const std::string key = digest({reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  {
    const std::lock_guard lock{mutex_};
    if (const auto known = kept_.find(key); known != kept_.end()) return known->second;
    if (kept_bytes_ + size <= kKeptBytes) {
      const auto weights = std::make_shared<Weights>(context_, copy_of(bytes), size, true);
      kept_bytes_ += size;
      return kept_[key] = weights;
    }
  }
  return {new Weights{context_, copy_of(bytes), size, false}, [this](Weights* weights) { drop(weights); }};
}

Buffer WeightStore::copy_of(const std::vector<std::byte>& bytes) const {
  Buffer memory = context_.allocate(std::ssize(bytes));
  check(driver().cuMemcpyHtoDAsync(device_address(memory.get()), bytes.data(), bytes.size(), upload_stream_),
        "copying weights");
  check(driver().cuStreamSynchronize(upload_stream_), "copying weights");
  return memory;
}

void WeightStore::drop(Weights* weights) {
  const std::lock_guard lock{fork_safe_mutex()};
  dropped_.push_back(weights);
  dropped_bytes_ += weights->bytes_;
}

void WeightStore::free_dropped() {
  // cuMemFree may wait for the GPU's queued work, so free seldom and much at once.
  constexpr std::int64_t kFreeFrom = 4 << 20;
  std::vector<Weights*> all;
  {
    const std::lock_guard lock{fork_safe_mutex()};
    if (dropped_bytes_ < kFreeFrom) return;
    all.swap(dropped_);
    dropped_bytes_ = 0;
  }
  for (Weights* weights : all) {
    if (std::all_of(weights->marks_.begin(), weights->marks_.end(), std::mem_fn(&Weights::Mark::passed))) {
      delete weights;
    } else {
      drop(weights);
    }
  }
}

}  // namespace ft
