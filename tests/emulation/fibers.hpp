// Runs a grid on the host: one block at a time, its threads as fibers that switch at barriers.
#pragma once

#include <functional>

#include "device/recipe.hpp"

namespace ft {

// Each thread runs as far as it can before the next starts, so a missing barrier shows in one of the two
// orders. Shared memory is of the exact size, and starts as NaNs. An asynchronous copy lands only when its
// thread waits for it.
void run_grid(const GpuCall& call, bool backwards, const std::function<void()>& thread);

}  // namespace ft
