// The launches of direct.cuh.

#include "kernels/filtered_lrelu/direct.cuh"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/filtered_lrelu/launch.hpp"

namespace ft {
namespace {

using Pass = LreluDirectParams::Axis;

Space space(const Problem& /*problem*/, const DeviceInfo& /*device*/) {
  Space space;
  space.axis("block_x", {64, 128, 256}, 128);
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const LreluShape s{problem};
  const auto& op = problem.as<FilteredLrelu>();
  const LreluParams& common = s.params;
  const std::int64_t threads = v.at("block_x");
  const DType sum = accumulator(problem.dtype());
  const auto parts_of = [&](const StridedView& view) {
    return ceil_div(ceil_div(view.sizes[2], kStateRows) * view.sizes[3], threads);
  };
  const auto between = [&](std::int64_t height, std::int64_t width) {
    return strided_view(Tensor::dense(sum, {problem.shape()[0], problem.shape()[1], height, width}));
  };

  // The workspace has the partial sums, then the middle image, and then what lies between a step's passes.
  const StridedView middle = between(op.upsampling().y.output_length(problem.shape()[2]),
                                     op.upsampling().x.output_length(problem.shape()[3]));
  const i64 middle_start = s.sums_output ? s.planes() * parts_of(common.output) : 0;
  const i64 between_start = middle_start + s.planes() * middle.sizes[2] * middle.sizes[3];
  i64 end = between_start;

  std::vector<Launch> launches;
  const auto add_step = [&](bool upward, const LreluDirectParams& whole) {
    const auto add = [&](LreluDirectParams pass, bool first, bool last) {
      pass.parts = parts_of(pass.target);
      if (!last) pass.scale = 1;
      const GpuCall call{.kernel = lrelu_kernel(problem, "direct",
                                                {{"kUpward", upward}, {"kFirst", first}, {"kLast", last}}),
                         .grid = {std::min<i64>(s.planes() * pass.parts, kMaxInt)},
                         .block = {threads},
                         .shared_bytes = threads / 32 * size_of(sum)};
      launches.push_back({call, lrelu_bindings(problem), bytes_of(pass)});
    };
    if ((upward ? s.up : s.down).kind != kSeparable) return add(whole, true, true);
    LreluDirectParams along_x = whole;
    LreluDirectParams along_y = whole;
    along_x.y = along_y.x = {};
    along_x.target = along_y.source = between(whole.source.sizes[2], whole.target.sizes[3]);
    along_x.target_start = along_y.source_start = between_start;
    end = std::max(end, between_start + s.planes() * whole.source.sizes[2] * whole.target.sizes[3]);
    add(along_x, true, false);
    add(along_y, false, true);
  };
  add_step(true,
           {common, common.input, middle, 0, middle_start, Pass{s.up.factor, 1, s.up.taps_x, common.x.up_pad},
            Pass{s.up.factor, 1, s.up.taps_y, common.y.up_pad}, common.up_scale * common.up_scale});
  add_step(false,
           {common, middle, common.output, middle_start, 0,
            Pass{1, s.down.factor, s.down.taps_x, common.x.down_pad},
            Pass{1, s.down.factor, s.down.taps_y, common.y.down_pad}, common.down_scale * common.down_scale});
  Recipe recipe = lrelu_recipe(problem, std::move(launches), parts_of(common.output));
  recipe.workspace_bytes = end * size_of(sum);
  return recipe;
}

}  // namespace

Family filtered_lrelu_direct() {
  return {.name = "direct", .operators = lrelu_operators(), .space = space, .lower = lower};
}

}  // namespace ft
