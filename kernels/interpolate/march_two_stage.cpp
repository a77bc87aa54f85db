// The space and launch of march_two_stage.cuh.
//
// A block has about block_x threads of loop_minor elements each. It takes whole rows where they fit, and then
// more channels. tile_h is a strip's height in input rows.

#include <algorithm>
#include <bit>

#include "core/arithmetic.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/interpolate/bands.hpp"
#include "kernels/interpolate/march_two_stage.cuh"
#include "kernels/interpolate/schedule.hpp"

namespace ft {
namespace {

constexpr int kLongestChunk = 32;  // longer bands go in chunks of half that
constexpr std::int64_t kMaxThreads = 512;

// Evenly spaced planes as the channels of one image.
StridedView view_of(const Problem& problem, const Tensor& tensor) {
  StridedView view = strided_view(tensor);
  if (problem.layout() == Layout::nchw && planar_views(problem).batches == 1) {
    view = {{1, tensor.planes(), tensor.height(), tensor.width()},
            {0, tensor.strides[tensor.channels() == 1 ? 0 : 1], tensor.strides[2], tensor.strides[3]}};
  }
  return view;
}

struct Tiling {
  Tiling(const Problem& problem, const Parameters& v)
      : x{problem, Side::x},
        y{problem, Side::y},
        input{view_of(problem, problem.input())},
        planar{problem.layout() == Layout::nchw},
        patch_x{v.at("loop_x")},
        each{v.at("loop_minor")},
        ahead{v.at("rows_in_flight")},
        size{size_of(problem.dtype())},
        sum_size{size_of(accumulator(problem.dtype()))},
        load{vector_length(problem.input(), planar ? 3 : 1, each)},
        read{std::min(planar ? static_cast<int>(std::bit_floor(
                                   static_cast<unsigned>(std::clamp(x.step * patch_x, 1.0, 4.0))))
                             : most_channel_lanes(problem),
                      16 / sum_size)},
        height{strip_outputs(y, v.at("tile_h"))},
        across{ceil_div(x.outputs, patch_x)} {
    const std::int64_t elements = std::int64_t{v.at("block_x")} * each;
    // Channels-last tiles take at least one or two sectors of each pixel.
    const std::int64_t least =
        planar ? 1 : std::min<std::int64_t>(input.sizes[1], (v.at("block_x") > 128 ? 64 : 32) / size);
    const std::int64_t room = elements / least - x.reach(1) - 2 * std::max(load, read);  // in columns
    groups = x.inputs * least <= elements + elements / 8
                 ? across
                 : even_part(across, static_cast<std::int64_t>(static_cast<double>(room) /
                                                               std::max(x.step * patch_x, 0.25)));
    const std::int64_t most = std::max(elements / x.reach(groups * patch_x) / least, std::int64_t{1}) * least;
    const std::int64_t all = std::max<std::int64_t>(input.sizes[1], 1);
    channels = planar ? ceil_div(all, ceil_div(all, most)) : std::min(most, all);
  }

  [[nodiscard]] int chunk_of(std::int64_t span) const {
    return span > kLongestChunk ? kLongestChunk / 2 : chunk_for(span, planar ? read : 1, kLongestChunk);
  }
  // No shorter than the real span and the real window.
  [[nodiscard]] std::int64_t most_span() const { return x.reach(patch_x) + 2 * (planar ? read : 1) + 1; }
  [[nodiscard]] std::int64_t most_columns() const {
    const std::int64_t chunk = round_up(most_span(), chunk_of(most_span()));
    return std::min(x.reach(groups * patch_x) + chunk - x.reach(patch_x) + 2, std::max(x.inputs, chunk)) +
           (planar ? 2 * std::max(load, read) : 0);
  }
  [[nodiscard]] std::int64_t threads(std::int64_t columns) const {
    return round_up(ceil_div(columns * channels, each), 32);
  }
  [[nodiscard]] std::int64_t staged_bytes(std::int64_t columns) const {
    return height * threads(columns) * each * sum_size;
  }
  [[nodiscard]] bool async() const { return load * size >= 4; }
  [[nodiscard]] std::int64_t shared_bytes(std::int64_t columns) const {
    return staged_bytes(columns) + (async() ? threads(columns) * ahead * each * size : 0);
  }
  [[nodiscard]] std::int64_t blocks() const {
    return input.sizes[0] * ceil_div(input.sizes[1], channels) * ceil_div(across, groups) *
           ceil_div(y.outputs, height);
  }

  AxisRule x, y;
  StridedView input;
  bool planar;
  int patch_x, each, ahead, size, sum_size, load, read;
  std::int64_t height, across;
  std::int64_t groups = 0, channels = 0;
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (auto why = why_not_weighted(problem)) return why;
  if (auto why = problem.layout() == Layout::nchw ? why_not_planar(problem) : why_not_channels_last(problem))
    return why;
  if (problem.input().height() * 4 < problem.output().height() * 5)
    return "it is for outputs with fewer rows than the input";
  return why_no_march({problem, Side::y});
}

struct Defaults {
  int ahead, each, height, threads = 256;
};

// A strip is a few outputs high, and twice that where the problem is large enough to still fill the card.
Defaults defaults_for(const Problem& problem) {
  const int size = size_of(problem.dtype());
  const double step = AxisRule{problem, Side::y}.step;
  const bool long_bands = step > 12;
  if (problem.layout() == Layout::nhwc) {
    const int each = size == 2 && most_channel_lanes(problem) >= 4 ? 8 : 4;
    if (long_bands) return {.ahead = 4, .each = each, .height = 128};
    const bool small = problem.bytes() < 16 << 20;
    return {.ahead = small ? 8 : 4, .each = each, .height = small || step < 6 ? 32 : 64};
  }
  const int each = size == 2 && problem.input().vector_bytes(3) >= 4 ? 4 : 2;
  if (long_bands)
    return {.ahead = 8, .each = each, .height = 256, .threads = problem.input().width() > 288 ? 256 : 128};
  return {.ahead = 8, .each = each, .height = (step < 6 ? 16 : 32) * (problem.bytes() < 6 << 20 ? 1 : 2)};
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const Defaults defaults = defaults_for(problem);
  Space space;
  space.axis("loop_x", {1, 2}, AxisRule{problem, Side::x}.step < 3 ? 2 : 1);
  space.axis("rows_in_flight", {4, 8, 16}, defaults.ahead);
  space.axis("loop_minor", {2, 4, 8}, defaults.each);
  space.axis("tile_h", {16, 32, 64, 128, 256}, defaults.height);
  space.axis("block_x", {64, 128, 256}, defaults.threads);

  space.require("the weights across, and the rows in flight, fit in registers", [=](const Parameters& v) {
    const Tiling t{problem, v};
    return std::min<std::int64_t>(t.most_span(), kLongestChunk) * t.patch_x * t.sum_size <= 384 &&
           (t.async() || t.ahead * t.each <= 32);
  });
  space.require("a tile's row fits in a block, and the tile in shared memory", [=](const Parameters& v) {
    const Tiling t{problem, v};
    return t.threads(t.most_columns()) <= kMaxThreads &&
           t.shared_bytes(t.most_columns()) + most_schedule_bytes(t.y, t.height, problem.dtype()) <=
               device.max_shared_bytes;
  });
  space.require("the tiles can be counted in 31 bits", [=](const Parameters& v) {
    return Tiling{problem, v}.blocks() <= kMaxInt;
  });

  space.prefer([=](const Parameters& v) {
    const Tiling t{problem, v};
    const std::int64_t columns = t.x.reach(t.groups * t.patch_x);
    return t.shared_bytes(columns) <= 74 << 10 &&
           t.blocks() * 2 >= std::min<std::int64_t>(device.processors, problem.bytes() >> 17) &&
           (t.height >= std::min<std::int64_t>(t.y.outputs, 3) || t.y.step > 12) &&
           t.x.step * t.patch_x <= std::max(t.x.step, 6.0) &&
           (t.groups == t.across || columns >= 5 * t.x.reach(1) || v.at("block_x") == 256) &&
           t.each * size_of(problem.dtype()) <= 16;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Tiling t{problem, v};
  const int vector = t.planar ? t.read : 1;
  const BandBuilder builder{t.x, t.patch_x, vector};
  const int chunk = t.chunk_of(builder.span());
  GpuKernel kernel{.name = "interpolate_march_two_stage",
                   .file = "kernels/interpolate/march_two_stage.cuh",
                   .constants = {{"kType", static_cast<int>(problem.dtype())},
                                 {"kChannelsFirst", !t.planar},
                                 {"kLoad", t.load},
                                 {"kPacks", t.each / t.load},
                                 {"kPatchX", t.patch_x},
                                 {"kChunk", chunk},
                                 {"kOneChunk", builder.span() <= chunk},
                                 {"kRead", t.read},
                                 {"kStore", t.planar ? vector_length(problem.output(), 3, t.patch_x) : 1}}};
  Recipe recipe;
  const Schedule y = write_schedule(t.y, t.height, t.ahead, problem.dtype(), kernel, recipe.constants);
  const Bands x = builder.write(problem.dtype(), chunk, t.planar, recipe.constants);
  const std::int64_t columns =
      t.planar ? round_up(widest_window(x, t.groups, t.load), t.read) : widest_window(x, t.groups, 1);
  const std::int64_t threads = t.threads(columns);
  const std::int64_t slices = t.planar ? t.channels : t.channels / t.read;
  const MarchTwoStageParams params{
      .input = t.input,
      .output = view_of(problem, problem.output()),
      .x = x,
      .y = y,
      .tiles_x = Divisor::of(ceil_div(t.across, t.groups)),
      .tiles_c = Divisor::of(ceil_div(t.input.sizes[1], t.channels)),
      .inner = Divisor::of(t.planar ? columns : t.channels),
      .groups = Divisor::of(t.groups),
      .slices = Divisor::of(slices),
      .channels = static_cast<int>(t.channels),
      .splits = static_cast<int>(std::clamp<std::int64_t>(threads / (t.groups * slices), 1, t.height)),
      .pitch = static_cast<int>(threads * t.each),
      .ring_offset = static_cast<int>(y.shared_bytes + t.staged_bytes(columns))};
  const GpuCall call{kernel, {t.blocks()}, {threads}, y.shared_bytes + t.shared_bytes(columns)};
  recipe.launches = {{.call = call,
                      .arguments = {Binding::input(), Binding::constants(), Binding::output()},
                      .parameters = bytes_of(params)}};
  return recipe;
}

}  // namespace

Family interpolate_march_two_stage() {
  return {.name = "march_two_stage",
          .operators = {"interpolate", "interpolate_backward"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
