// Device time per call, from replays of a CUDA graph.
#pragma once

#include "device/cuda/context.hpp"

namespace ft {

// See Device::record.
Replay record_graph(const Context& context, CUstream stream, int calls, const std::function<void(int)>& call);

}  // namespace ft
