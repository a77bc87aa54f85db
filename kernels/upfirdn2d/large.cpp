// The space and launch of large.cuh.

#include <algorithm>

#include "core/arithmetic.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/gather.hpp"

namespace ft {
namespace {

Space space(const Problem& problem, const DeviceInfo& /*device*/) {
  const bool narrow = problem.layout() == Layout::nchw && problem.output().width() <= 16;
  Space space;
  space.axis("block_x", {8, 32, 128}, narrow ? 8 : 32);
  space.axis("block_y", {1, 4, 16}, narrow ? 16 : 4);
  space.axis("loop_x", {1, 4}, 4);
  space.axis("loop_major", {1, 4}, 1);
  space.require("a block has at most 1024 threads",
                [](const Parameters& v) { return v.at("block_x") * v.at("block_y") <= 1024; });
  space.prefer([](const Parameters& v) { return v.at("block_x") * v.at("block_y") == 128; });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  return gather_recipe(problem, [&](const GatherPass& pass) {
    return large_launch(pass, large_params(pass, v.at("loop_x"), v.at("loop_major")),
                        {v.at("block_x"), v.at("block_y")});
  });
}

}  // namespace

LargeParams large_params(const GatherPass& pass, int loop_x, int loop_major) {
  const std::int64_t minor = pass.output.layout() == Layout::nhwc ? pass.output.channels() : 1;
  return {pass.params, pass.output.planes() / minor, minor, loop_x, loop_major};
}

Launch large_launch(const GatherPass& pass, const LargeParams& params, Dim3 block) {
  const GpuCall call{
      .kernel = {.name = "upfirdn2d_large",
                 .file = "kernels/upfirdn2d/large.cuh",
                 .constants = {{"kInputType", static_cast<int>(pass.input.dtype)},
                               {"kOutputType", static_cast<int>(pass.output.dtype)},
                               {"kWideIndex", pass.needs_wide_index()}}},
      .grid = {std::min(ceil_div(pass.output.width() * params.minor, block.x * params.loop_x), kMaxInt),
               std::min(ceil_div(pass.output.height(), block.y), kMaxGridY),
               std::min(ceil_div(params.major, params.loop_major), kMaxGridY)},
      .block = block};
  return {.call = call, .parameters = bytes_of(params)};
}

Family upfirdn2d_large() {
  return {.name = "large", .operators = {"upfirdn2d"}, .space = space, .lower = lower};
}

}  // namespace ft
