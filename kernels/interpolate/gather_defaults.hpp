// The default rules of gather.cpp's two families.
#pragma once

#include "device/device.hpp"
#include "kernels/interpolate/matrix.hpp"

namespace ft {

struct GatherWishes {
  int across, down, minor;       // a patch, and the elements in one access
  int lanes_x = 1, lanes_y = 1;  // threads that share its bands
};

GatherWishes gather_patch_wishes(const Problem& problem, const DeviceInfo& device);
GatherWishes gather_long_wishes(const Problem& problem, const DeviceInfo& device);

// Inputs under one output.
std::int64_t gather_window(const Problem& problem);

// `wish`, unless the axis skips inputs between its outputs: a patch would then read those too.
int unless_sparse(const Problem& problem, Side side, int wish);

// Whether the ratios look like those of sizes that change from call to call, and the bands' lengths with
// them.
bool has_chance_ratios(const Problem& problem);

}  // namespace ft
