// The two families of scatter.cuh: adding in the tensor's own type, and adding in float32.

#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/interpolate/bands.hpp"
#include "kernels/interpolate/scatter.hpp"

namespace ft {
namespace {

constexpr int kAllPlanes = 0;

ScatterParams tiled(ScatterParams params, const Problem& problem, const Parameters& v) {
  params.loop_x = v.at("loop_x");
  params.loop_major = v.at("loop_major") == kAllPlanes ? std::max<std::int64_t>(problem.input().planes(), 1)
                                                       : v.at("loop_major");
  params.tiles_x = ceil_div(problem.input().width(), v.at("block_x") * params.loop_x);
  params.tiles_y = ceil_div(problem.input().height(), v.at("block_y"));
  return params;
}

std::int64_t blocks(const Problem& problem, const ScatterParams& params) {
  return params.tiles_x * params.tiles_y * ceil_div(problem.input().planes(), params.loop_major);
}

// PyTorch's launch has 1024 threads, a pixel each, that walk through all the planes.
Space space(const Problem& problem, bool like_pytorch) {
  Space space;
  space.axis("block_x", {8, 32}, 32);
  space.axis("block_y", {4, 16, 32}, like_pytorch ? 32 : 4);
  space.axis("loop_x", {1, 4}, 1);
  space.axis("loop_major", {kAllPlanes, 1, 8}, like_pytorch ? kAllPlanes : 1);
  space.require("the blocks can be counted in 31 bits", [=](const Parameters& v) {
    return std::max(blocks(problem, tiled({}, problem, v)), problem.output().elements() / 256) < kMaxInt;
  });
  space.prefer([](const Parameters& v) {
    return v.at("block_x") * v.at("block_y") == 128 && v.at("loop_major") != kAllPlanes &&
           v.at("loop_x") * v.at("loop_major") <= 8;
  });
  return space;
}

// A kernel of convert.cuh, which reads `from` and writes `to`.
Launch convert(const char* kernel, const Problem& problem, const Tensor& from, const Tensor& to,
               std::vector<Binding> arguments) {
  const ConvertParams params{strided_view(from), strided_view(to), patch_grid(to, 1, 1, 1)};
  const GpuCall call{.kernel = {.name = kernel,
                                .file = "kernels/interpolate/convert.cuh",
                                .constants = {{"kType", static_cast<int>(to.dtype)},
                                              {"kChannelsFirst", to.layout() == Layout::nhwc},
                                              {"kWideIndex", needs_wide_index(problem)}}},
                     .grid = {ceil_div(params.grid.patches, 256)},
                     .block = {256}};
  return {.call = call, .arguments = std::move(arguments), .parameters = bytes_of(params)};
}

Recipe lower(const Problem& problem, const Parameters& v, DType sum_type) {
  Scattering s{problem, sum_type};
  const ScatterParams params = tiled(s.params, problem, v);
  const GpuCall call{.kernel = {.name = "interpolate_scatter",
                                .file = "kernels/interpolate/scatter.cuh",
                                .constants = {{"kType", static_cast<int>(problem.dtype())},
                                              {"kSumType", static_cast<int>(sum_type)}}},
                     .grid = {blocks(problem, params)},
                     .block = {v.at("block_x"), v.at("block_y")}};
  s.recipe.launches = {convert("interpolate_clear", problem, s.sums, s.sums, {s.place}),
                       {.call = call,
                        .arguments = {Binding::input(), Binding::constants(), s.place},
                        .parameters = bytes_of(params)}};
  if (s.place == Binding::workspace())
    s.recipe.launches.push_back(convert("interpolate_round", problem, s.sums, problem.output(),
                                        {Binding::workspace(), Binding::output()}));
  return std::move(s.recipe);
}

Family atomic_family(const char* name, bool stock) {
  return {.name = name,
          .operators = {"interpolate_backward"},
          .stock = stock,
          .deterministic = false,
          .why_unsupported = why_not_bicubic,
          .space = [=](const Problem& problem, const DeviceInfo&) { return space(problem, stock); },
          .lower =
              [=](const Problem& problem, const Parameters& v, const DeviceInfo&) {
                return lower(problem, v, stock ? problem.dtype() : DType::float32);
              }};
}

}  // namespace

Family interpolate_stock() { return atomic_family("stock", true); }

Family interpolate_atomic_float32() {
  Family family = atomic_family("atomic_float32", false);
  family.why_unsupported = [](const Problem& problem) -> std::optional<std::string> {
    if (auto why = why_not_bicubic(problem)) return why;
    if (size_of(problem.dtype()) > 2)
      return "it is for 16-bit types: in the others, stock adds in float32 or better";
    return {};
  };
  return family;
}

}  // namespace ft
