// The two families of gather.cuh: a thread to a patch, and several threads to a patch.

#include <algorithm>
#include <bit>

#include "kernels/common/read_ahead.hpp"
#include "kernels/interpolate/across.hpp"
#include "kernels/interpolate/gather.cuh"

namespace ft {
namespace {

// Inputs under one output, past which one thread's loop is too long.
constexpr std::int64_t kLongWindow = 256;

// Rounds a short length up to 2, 3, 5 or 8, so that changing ratios need few kernels.
std::int64_t round_up_length(std::int64_t length) {
  for (const int longest : {2, 3, 5, 8}) {
    if (length <= longest) return longest;
  }
  return length;
}

int value_or_one(const Parameters& v, const char* name) { return v.contains(name) ? v.at(name) : 1; }

struct GatherShape : AcrossShape {
  GatherShape(const Problem& problem, const Parameters& v)
      : AcrossShape{problem, v},
        y{problem, Side::y},
        patch_y{v.at("loop_y")},
        lanes_x{value_or_one(v, "lanes_x")},
        padded{v.contains("pad_bands") && v.at("pad_bands") == 1},
        block{v.at("block_x"), value_or_one(v, "block_y")},
        grid{patch_grid(problem.output(), lanes, patch_y, patch_x)} {}

  [[nodiscard]] bool shared() const { return lanes_x * block.y > 1; }
  [[nodiscard]] int sums() const { return patch_x * patch_y * lanes * sum_words; }
  [[nodiscard]] std::int64_t shared_bytes() const { return shared() ? block.x * block.y * sums() * 4 : 0; }
  [[nodiscard]] std::int64_t threads() const { return grid.patches * lanes_x * block.y; }
  [[nodiscard]] std::int64_t blocks() const { return ceil_div(grid.patches, block.x / lanes_x); }

  // As much of the span as registers allow, both for its weights and for one row of it.
  [[nodiscard]] int chunk(std::int64_t span) const {
    const int most = std::min(64 / (patch_x * sum_words), 48 / words_per_load() * load);
    const std::int64_t wanted = lanes_x > 1 && planar ? load : batch_length(ceil_div(span, lanes_x), most);
    return chunk_for(padded ? round_up_length(std::max<std::int64_t>(wanted, std::min(patch_x, 3))) : wanted,
                     unit(), std::min(most, 24));
  }

  [[nodiscard]] int rows(std::int64_t span, int chunk) const {
    const int words_per_row = chunk / load * words_per_load() + patch_y * sum_words;
    const int most = std::min(72 / words_per_row, 8);
    const int batch = batch_length(ceil_div(span, block.y), most);
    return padded && batch == span && round_up_length(batch) <= most
               ? static_cast<int>(round_up_length(batch))
               : batch;
  }

  AxisRule y;
  int patch_y, lanes_x;
  bool padded;
  Dim3 block;
  PatchGrid grid;
};

struct GatherDefaults {
  int across, down, minor;       // a patch, and the elements in one access
  int lanes_x = 1, lanes_y = 1;  // threads that share its bands
};

// `least`, doubled for each of `limits` that `value` reaches.
int doubled(int least, double value, std::initializer_list<double> limits) {
  return least << std::ranges::count_if(limits, [&](double limit) { return value >= limit; });
}

std::int64_t outputs_per_processor(const Problem& problem, const DeviceInfo& device) {
  return problem.output().elements() / device.processors;
}

// `wanted`, unless the axis skips inputs between its outputs: a patch would then read those too.
int unless_sparse(const Problem& problem, Side side, int wanted) {
  return AxisRule{problem, side}.is_sparse() ? 1 : wanted;
}

GatherDefaults gather_patch_defaults(const Problem& problem, const DeviceInfo& device) {
  const AxisRule x{problem, Side::x};
  const bool grows = problem.output().elements() >= problem.input().elements();
  const bool short_bands = gather_window(problem) <= 16;
  // A small problem needs all the threads that it can get.
  const std::int64_t share = outputs_per_processor(problem, device);
  const bool small = share < 16384;
  if (problem.layout() == Layout::nhwc) {
    const int down = small || short_bands ? 2 : 4;
    return {.across = (short_bands || small) && !grows && most_channel_lanes(problem) > 1 ? 1 : 2,
            .down = share < 2048 && !grows ? 1 : down,
            .minor = std::min(most_channel_lanes(problem), small ? 8 / size_of(problem.dtype()) : 8)};
  }
  const int across = grows ? std::max(vector_length(problem.output(), 3, 4), 2) : x.step >= 3 ? 1 : 2;
  // Where the ratios change, each further rule would be more kernels.
  const bool plain = small && has_irregular_ratios(problem);
  const bool cubic_growth = grows && gather_window(problem) >= 16 && share >= 2048 && !plain;
  const int down = (small && !cubic_growth) || (short_bands && !grows) ? 2 : 4;
  return {.across = across,
          .down = AxisRule{problem, Side::y}.step < (plain ? 0.25 : 0.35) ? 2 * down : down,
          .minor = unless_sparse(problem, Side::x, doubled(1, x.step * across, {2.5, 6}))};
}

GatherDefaults gather_long_defaults(const Problem& problem, const DeviceInfo& device) {
  const auto band_x = static_cast<double>(AxisRule{problem, Side::x}.reach(1));
  const auto band_y = static_cast<double>(AxisRule{problem, Side::y}.reach(1));
  GatherDefaults defaults{.across = 2, .down = problem.output().height() >= 8 ? 4 : 2, .minor = 4};
  if (problem.layout() == Layout::nchw) {
    if (band_x >= 16) defaults.lanes_x = band_x < 64 ? 8 : 32;
    if (band_y >= 4) defaults.lanes_y = band_y < 16 ? 4 : 8;
    return defaults;
  }
  defaults.minor = std::min(most_channel_lanes(problem), 8 / size_of(problem.dtype()));
  defaults.lanes_x = doubled(1, band_x, {8, 48});
  if (band_y >= 4) defaults.lanes_y = doubled(4, band_y, {24, problem.bytes() < 8 << 20 ? 96.0 : 64.0});

  // The fewer the outputs, the more threads each gets.
  const std::int64_t share = outputs_per_processor(problem, device);
  const auto threads = [&] {
    return share * defaults.lanes_x * defaults.lanes_y / defaults.minor / defaults.across / defaults.down;
  };
  if (threads() < 200) defaults.down = 2;
  if (threads() < 768 && band_x >= 24) defaults.lanes_x = 4;
  if (threads() < 200) defaults.across = 1;
  if (share < 64) defaults.across = defaults.down = 1;
  return defaults;
}

// The restrictions on a patch that both families share.
void restrict_patch(Space& space, const Problem& problem) {
  space.axis("eager_loads", {0, 1}, 1);
  // Saving registers pays only where there are threads to use them, and few loads to wait for.
  space.prefer([=](const Parameters& v) {
    return v.at("eager_loads") == 1 ||
           (problem.output().bytes() >= std::max<std::int64_t>(problem.input().bytes(), 8 << 20));
  });
  space.require("the patch fits in registers", [=](const Parameters& v) {
    return GatherShape{problem, v}.sums() <= 64;
  });
  space.require("the blocks can be counted in 31 bits", [=](const Parameters& v) {
    return GatherShape{problem, v}.blocks() <= kMaxInt;
  });
  space.prefer([=](const Parameters& v) {
    const GatherShape s{problem, v};
    return s.good_vector(problem, v) && s.patch_x < 2 * s.x.outputs && s.patch_y < 2 * s.y.outputs;
  });
}

void add_patch_axes(Space& space, const Problem& problem, const GatherDefaults& defaults) {
  space.axis("loop_x", {1, 2, 4, 8}, unless_sparse(problem, Side::x, defaults.across));
  space.axis("loop_y", {1, 2, 4, 8}, unless_sparse(problem, Side::y, defaults.down));
  space.axis("loop_minor", {1, 2, 4, 8}, defaults.minor);
}

Space patch_space(const Problem& problem, const DeviceInfo& device) {
  const bool planar = problem.layout() == Layout::nchw;
  Space space;
  add_patch_axes(space, problem, gather_patch_defaults(problem, device));
  space.axis("block_x", {64, 128, 256}, 128);
  add_read_ahead(space, problem, device);
  // A sweep is for one size, which gains nothing from padding.
  space.optional_axis("pad_bands", {0, 1}, static_cast<int>(has_irregular_ratios(problem)));
  space.prefer([](const Parameters& v) { return v.at("pad_bands") == 0; });
  restrict_patch(space, problem);
  space.prefer([=](const Parameters& v) {
    const GatherShape s{problem, v};
    const bool whole_stores = s.patch_x <= 2 * vector_length(problem.output(), 3, s.patch_x);
    return planar ? whole_stores && s.patch_y >= unless_sparse(problem, Side::y, 2) &&
                        s.x.reach(s.patch_x) * s.patch_x <= 96
                  : s.patch_x <= std::min(2 * s.patch_y, 4);
  });
  return space;
}

Space long_space(const Problem& problem, const DeviceInfo& device) {
  const bool planar = problem.layout() == Layout::nchw;
  const GatherDefaults defaults = gather_long_defaults(problem, device);
  Space space;
  add_patch_axes(space, problem, defaults);
  space.axis("block_x", {32, 128}, defaults.lanes_y == 1 ? 128 : 32);
  space.axis("block_y", {1, 2, 4, 8, 16}, defaults.lanes_y);
  space.axis("lanes_x", {1, 2, 4, 8, 32, 128}, defaults.lanes_x);
  space.require("a block has at most 512 threads, and whole patches", [](const Parameters& v) {
    return v.at("block_x") * v.at("block_y") <= 512 && v.at("lanes_x") <= v.at("block_x");
  });
  restrict_patch(space, problem);
  space.require("the sums fit in 64 KiB of shared memory", [=](const Parameters& v) {
    return GatherShape{problem, v}.shared_bytes() <= 64 << 10;
  });
  space.prefer([=](const Parameters& v) {
    const GatherShape s{problem, v};
    const std::int64_t loads_across = s.x.reach(s.patch_x) / s.load;
    const bool good_lanes = planar ? s.lanes_x <= loads_across &&
                                         s.lanes_x * 8 > std::min<std::int64_t>(loads_across, 256) &&
                                         s.lanes_x >= 8
                                   : s.lanes_x == 1 || (s.lanes_x <= 4 && loads_across >= 6 * s.lanes_x);
    const bool good_block = s.block.x == (s.block.y == 1 || s.lanes_x > 32 ? 128 : 32);
    const bool good_patch = s.patch_x <= 2 * s.patch_y && s.patch_y <= 2 * s.patch_x;
    return s.shared() && good_lanes && good_block && good_patch && s.block.y <= s.y.reach(s.patch_y) &&
           s.threads() <= 300'000 && gather_window(problem) >= (planar ? 2 * kLongWindow : 16);
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const GatherShape s{problem, v};
  const bool planar = s.planar;
  const BandBuilder x{s.x, s.patch_x, s.load};
  const BandBuilder y{s.y, s.patch_y};
  const int chunk = s.chunk(x.span());
  const int rows = s.rows(y.span(), chunk);
  Recipe recipe;
  const InterpolateGatherParams params{
      .ahead = read_ahead(problem, v, s.blocks()),
      .input = strided_view(problem.input()),
      .output = strided_view(problem.output()),
      .grid = s.grid,
      .x = x.write(problem.dtype(), chunk, planar && s.lanes_x == 1, recipe.constants),
      .y = y.write(problem.dtype(), rows, false, recipe.constants),
      .lanes_x = Divisor::of(s.lanes_x),
      .block_patches = static_cast<int>(s.block.x / s.lanes_x)};
  const GpuKernel kernel = s.kernel(
      problem, params.x, chunk,
      {.name = s.shared() ? "interpolate_gather_long" : "interpolate_gather_patch",
       .file = "kernels/interpolate/gather.cuh",
       .constants = {{"kPatchY", s.patch_y},
                     {"kStore", planar && !s.shared() ? vector_length(problem.output(), 3, s.patch_x) : 1},
                     {"kOneChunk", params.x.span == chunk && s.lanes_x == 1},
                     {"kRows", rows},
                     {"kShared", s.shared()},
                     {"kEagerLoads", v.at("eager_loads")}}});
  recipe.launches = {{.call = GpuCall{kernel, {s.blocks()}, s.block, s.shared_bytes()},
                      .arguments = {Binding::input(), Binding::constants(), Binding::output()},
                      .parameters = bytes_of(params)}};
  return recipe;
}

}  // namespace

Family interpolate_gather_patch() {
  return {.name = "gather_patch",
          .operators = {"interpolate", "interpolate_backward"},
          .why_unsupported = [](const Problem& problem) -> std::optional<std::string> {
            if (auto why = why_not_weighted(problem)) return why;
            if (gather_window(problem) > kLongWindow) return "it is for short bands";
            return {};
          },
          .space = patch_space,
          .lower = lower};
}

Family interpolate_gather_long() {
  return {.name = "gather_long",
          .operators = {"interpolate", "interpolate_backward"},
          .why_unsupported = why_not_weighted,
          .space = long_space,
          .lower = lower};
}

}  // namespace ft
