// The two families of gather.cuh: a thread to a patch, and several threads to a patch.

#include <algorithm>
#include <bit>

#include "kernels/common/read_ahead.hpp"
#include "kernels/interpolate/across.hpp"
#include "kernels/interpolate/gather_defaults.hpp"
#include "kernels/interpolate/gather_params.cuh"

namespace ft {
namespace {

// Inputs under one output, past which one thread's loop is too long.
constexpr std::int64_t kLongWindow = 256;

// Short lengths go up to one of four, so that changing ratios need few kernels.
std::int64_t coarse(std::int64_t length) {
  for (const int longest : {2, 3, 5, 8}) {
    if (length <= longest) return longest;
  }
  return length;
}

int value_or_one(const Parameters& v, const char* name) { return v.contains(name) ? v.at(name) : 1; }

struct Shares : AcrossShape {
  Shares(const Problem& problem, const Parameters& v)
      : AcrossShape{problem, v},
        y{problem, Side::y},
        patch_y{v.at("loop_y")},
        lanes_x{value_or_one(v, "lanes_x")},
        padded{v.contains("pad_bands") && v.at("pad_bands") == 1},
        block{v.at("block_x"), value_or_one(v, "block_y")},
        grid{patch_grid(problem.output, lanes, patch_y, patch_x)} {}

  [[nodiscard]] bool shared() const { return lanes_x * block.y > 1; }
  [[nodiscard]] int sums() const { return patch_x * patch_y * lanes * sum_words; }
  [[nodiscard]] std::int64_t shared_bytes() const { return shared() ? block.x * block.y * sums() * 4 : 0; }
  [[nodiscard]] std::int64_t threads() const { return grid.patches * lanes_x * block.y; }
  [[nodiscard]] std::int64_t blocks() const { return ceil_div(grid.patches, block.x / lanes_x); }

  // As much of the span as registers allow, both for its weights and for one row of it.
  [[nodiscard]] int chunk(std::int64_t span) const {
    const int most = std::min(64 / (patch_x * sum_words), 48 / words_per_load() * load);
    const std::int64_t wanted = lanes_x > 1 && planar ? load : batch_length(ceil_div(span, lanes_x), most);
    return chunk_for(padded ? coarse(std::max<std::int64_t>(wanted, std::min(patch_x, 3))) : wanted, load,
                     std::min(most, 24));
  }

  [[nodiscard]] int rows(std::int64_t span, int chunk) const {
    const int words_per_row = chunk / load * words_per_load() + patch_y * sum_words;
    const int most = std::min(72 / words_per_row, 8);
    const int batch = batch_length(ceil_div(span, block.y), most);
    return padded && batch == span && coarse(batch) <= most ? static_cast<int>(coarse(batch)) : batch;
  }

  AxisRule y;
  int patch_y, lanes_x;
  bool padded;
  Dim3 block;
  PatchGrid grid;
};

// What both families ask of a patch.
void restrict_patch(Space& space, const Problem& problem) {
  space.axis("eager_loads", {0, 1}, 1);
  // Saving registers pays only where there are threads to use them, and few loads to wait for.
  space.prefer([=](const Parameters& v) {
    return v.at("eager_loads") == 1 ||
           (problem.output.bytes() >= std::max<std::int64_t>(problem.input.bytes(), 8 << 20));
  });
  space.require("the patch fits in registers", [=](const Parameters& v) {
    return Shares{problem, v}.sums() <= 64;
  });
  space.require("the blocks can be counted in 31 bits", [=](const Parameters& v) {
    return Shares{problem, v}.blocks() <= kMaxInt;
  });
  space.prefer([=](const Parameters& v) {
    const Shares s{problem, v};
    return s.good_vector(problem, v) && s.patch_x < 2 * s.x.outputs && s.patch_y < 2 * s.y.outputs;
  });
}

void add_patch_axes(Space& space, const Problem& problem, const GatherWishes& wishes) {
  space.axis("loop_x", {1, 2, 4, 8}, unless_sparse(problem, Side::x, wishes.across));
  space.axis("loop_y", {1, 2, 4, 8}, unless_sparse(problem, Side::y, wishes.down));
  space.axis("loop_minor", {1, 2, 4, 8}, wishes.minor);
}

Space patch_space(const Problem& problem, const DeviceInfo& device) {
  const bool planar = problem.layout() == Layout::nchw;
  Space space;
  add_patch_axes(space, problem, gather_patch_wishes(problem, device));
  space.axis("block_x", {64, 128, 256}, 128);
  add_read_ahead(space, problem, device);
  // A sweep is for one size, which gains nothing from padding.
  space.optional_axis("pad_bands", {0, 1}, static_cast<int>(has_chance_ratios(problem)));
  space.prefer([](const Parameters& v) { return v.at("pad_bands") == 0; });
  restrict_patch(space, problem);
  space.prefer([=](const Parameters& v) {
    const Shares s{problem, v};
    const bool whole_stores = s.patch_x <= 2 * vector_length(problem.output, 3, s.patch_x);
    return planar ? whole_stores && s.patch_y >= unless_sparse(problem, Side::y, 2) &&
                        s.x.reach(s.patch_x) * s.patch_x <= 96
                  : s.patch_x <= std::min(2 * s.patch_y, 4);
  });
  return space;
}

Space long_space(const Problem& problem, const DeviceInfo& device) {
  const bool planar = problem.layout() == Layout::nchw;
  const GatherWishes wishes = gather_long_wishes(problem, device);
  Space space;
  add_patch_axes(space, problem, wishes);
  space.axis("block_x", {32, 128}, wishes.lanes_y == 1 ? 128 : 32);
  space.axis("block_y", {1, 2, 4, 8, 16}, wishes.lanes_y);
  space.axis("lanes_x", {1, 2, 4, 8, 32, 128}, wishes.lanes_x);
  space.require("a block has at most 512 threads, and whole patches", [](const Parameters& v) {
    return v.at("block_x") * v.at("block_y") <= 512 && v.at("lanes_x") <= v.at("block_x");
  });
  restrict_patch(space, problem);
  space.require("the sums fit in 64 KiB of shared memory", [=](const Parameters& v) {
    return Shares{problem, v}.shared_bytes() <= 64 << 10;
  });
  space.prefer([=](const Parameters& v) {
    const Shares s{problem, v};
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
  const Shares s{problem, v};
  const bool planar = s.planar;
  const BandBuilder x{s.x, s.patch_x, s.load};
  const BandBuilder y{s.y, s.patch_y};
  const int chunk = s.chunk(x.span());
  const int rows = s.rows(y.span(), chunk);
  Recipe recipe;
  const ResizeGatherParams params{
      .ahead = read_ahead(problem, v, s.blocks()),
      .input = strided_view(problem.input),
      .output = strided_view(problem.output),
      .grid = s.grid,
      .x = x.write(problem.dtype(), chunk, planar && s.lanes_x == 1, recipe.constants),
      .y = y.write(problem.dtype(), rows, false, recipe.constants),
      .lanes_x = Divisor::of(s.lanes_x),
      .block_patches = static_cast<int>(s.block.x / s.lanes_x)};
  const GpuKernel kernel = s.kernel(
      problem, params.x, chunk,
      {.name = s.shared() ? "resize_gather_long" : "resize_gather_patch",
       .file = "kernels/interpolate/gather.cuh",
       .constants = {{"kPatchY", s.patch_y},
                     {"kStore", planar && !s.shared() ? vector_length(problem.output, 3, s.patch_x) : 1},
                     {"kOneChunk", params.x.span == chunk && s.lanes_x == 1},
                     {"kRows", rows},
                     {"kShared", s.shared()},
                     {"kEagerLoads", v.at("eager_loads")}}});
  recipe.launches = {{.call = GpuCall{kernel, {s.blocks()}, s.block, s.shared_bytes()},
                      .parameters = bytes_of(params),
                      .weights = Operand::constants}};
  return recipe;
}

}  // namespace

Family resize_gather_patch() {
  return {.name = "gather_patch",
          .sources = {"kernels/interpolate/gather.cpp", "kernels/interpolate/gather.cuh"},
          .serves = is_weighted_resize,
          .refusal = [](const Problem& problem) -> std::optional<std::string> {
            if (gather_window(problem) > kLongWindow) return "it is for short bands";
            return {};
          },
          // Channels-last threads can share a sum sooner, since each still loads whole vectors.
          .suits =
              [](const Problem& problem) {
                return problem.layout() == Layout::nchw || gather_window(problem) <= 100;
              },
          .space = patch_space,
          .lower = lower};
}

Family resize_gather_long() {
  return {.name = "gather_long",
          .sources = {"kernels/interpolate/gather.cpp", "kernels/interpolate/gather.cuh"},
          .serves = is_weighted_resize,
          .space = long_space,
          .lower = lower};
}

}  // namespace ft
