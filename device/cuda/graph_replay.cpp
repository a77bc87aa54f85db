#include "device/cuda/graph_replay.hpp"

namespace ft {
namespace {

std::shared_ptr<CUgraphExec_st> capture(CUstream stream, int calls, const std::function<void(int)>& call) {
  const Driver& api = driver();
  CUgraph graph = nullptr;
  check(api.cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_THREAD_LOCAL), "starting a capture");
  try {
    for (int i = 0; i < calls; ++i) call(i);
  } catch (...) {
    if (api.cuStreamEndCapture(stream, &graph) == CUDA_SUCCESS) api.cuGraphDestroy(graph);
    throw;
  }
  check(api.cuStreamEndCapture(stream, &graph), "ending a capture");
  CUgraphExec executable = nullptr;
  const CUresult result = api.cuGraphInstantiateWithFlags(&executable, graph, 0);
  api.cuGraphDestroy(graph);
  check(result, "preparing a graph");
  return {executable, api.cuGraphExecDestroy};
}

std::shared_ptr<CUevent_st> mark(CUstream stream) {
  CUevent event = nullptr;
  check(driver().cuEventCreate(&event, CU_EVENT_DEFAULT), "making an event");
  std::shared_ptr<CUevent_st> owner{event, driver().cuEventDestroy};
  check(driver().cuEventRecord(event, stream), "recording an event");
  return owner;
}

}  // namespace

Replay record_graph(const Context& context, CUstream stream, int calls,
                    const std::function<void(int)>& call) {
  const InContext in{context.handle()};
  return [&context, stream, calls, graph = capture(stream, calls, call)](int count) {
    const InContext in{context.handle()};
    // An untimed replay goes first and keeps the GPU busy while the host queues the rest, so that no
    // interval holds a wait for the host.
    std::vector<std::shared_ptr<CUevent_st>> marks;
    for (int i = 0; i <= count; ++i) {
      check(driver().cuGraphLaunch(graph.get(), stream), "replaying a graph");
      marks.push_back(mark(stream));
    }
    check(driver().cuStreamSynchronize(stream), "running a kernel");
    std::vector<double> seconds;
    for (int i = 0; i < count; ++i) {
      float milliseconds = 0;
      check(driver().elapsed_time(&milliseconds, marks[i].get(), marks[i + 1].get()), "reading an event");
      seconds.push_back(milliseconds * 1e-3 / calls);
    }
    return seconds;
  };
}

}  // namespace ft
