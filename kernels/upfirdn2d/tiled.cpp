// The space and launch of tiled.cuh.
//
// tile_w by tile_h outputs is a block's nominal share. The real tile is evened out to the plane; what a
// narrow plane leaves over goes to more rows, then to more planes. The block has one thread per patch.

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"
#include "kernels/common/read_ahead.hpp"
#include "kernels/common/stage.hpp"
#include "kernels/common/views.hpp"
#include "kernels/upfirdn2d/patch.hpp"
#include "kernels/upfirdn2d/tiled.cuh"

namespace ft {
namespace {

// Over the filter's rows, so that one pass's weights fit in registers.
int passes(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  const std::int64_t fit = problem.dtype() == DType::float64 ? 36 : 72;
  if (op.filter != FilterForm::full || op.y.up > 1 || op.filter_taps() <= fit) return 1;
  const bool by_phase = op.y.taps % op.y.down == 0 && op.filter_taps() / op.y.down <= fit + 9;
  return static_cast<int>(by_phase ? op.y.down : op.y.taps);
}

std::int64_t registers(const Problem& problem, const Patch& patch) {
  if (passes(problem) == 1) return patch.registers(1);
  return (problem.as<Upfirdn2d>().filter_taps() / passes(problem) +
          std::int64_t{patch.x.outputs} * patch.y.outputs + patch.x.inputs) *
         size_of(accumulator(problem.dtype())) / 4;
}

struct Tiling {
  Tiling(const Problem& problem, const Parameters& v)
      : patch{problem, v.at("loop_x"), v.at("loop_y")},
        views{planar_views(problem)},
        chunking{problem.input()},
        size{size_of(problem.dtype())},
        read{std::gcd(patch.x.step, 16 / size)},
        lead{static_cast<int>(floor_mod(patch.x.first, std::min(read, chunking.length)))},
        store{vector_length(problem.output(), 3, patch.x.outputs)},
        max_threads{registers(problem, patch) <= 72 ? 512 : 256},
        cut{cut_for(v)} {
    const std::int64_t slack =
        lead + std::max(chunking.length - read, 0) + (cut.patches_x - 1) * patch.x.step;
    window = {
        .planes = cut.planes,
        .rows = (cut.patches_y - 1) * patch.y.step + patch.y.inputs,
        .columns = slack + patch.x.inputs,
        // A patch reads whole vectors, and one more word where rows are shifted.
        .pitch = round_up(slack - lead + round_up(lead + patch.x.inputs + (chunking.shifted ? 2 : 0), read),
                          16 / size)};
    const bool rows_follow_on =
        cut.planes == 1 ||
        views.output.plane_stride == std::int64_t{views.output.height} * views.output.row_stride;
    stage_output = store < patch.x.outputs && rows_follow_on;
    output_pitch = staged_output_pitch(
        problem.output(), std::min<std::int64_t>(cut.patches_x * patch.x.outputs, views.output.width));
    input_offset = round_up(std::max<std::int64_t>(problem.as<Upfirdn2d>().filter_taps(), 1) *
                                size_of(accumulator(problem.dtype())),
                            16);
    output_offset = input_offset + cut.planes * window.rows * window.pitch * size;
    const std::int64_t output_rows =
        cut.planes * std::min<std::int64_t>(cut.patches_y * patch.y.outputs, views.output.height);
    shared_bytes = output_offset + (stage_output ? output_rows * output_pitch * size + 16 : 0);
  }

  [[nodiscard]] TileCut cut_for(const Parameters& v) const {
    const std::int64_t wanted_x =
        std::clamp<std::int64_t>(v.at("tile_w") / patch.x.outputs, 1, max_threads * 8 / 9);
    return {views.output, patch, wanted_x,
            std::max<std::int64_t>(wanted_x * v.at("tile_h") / patch.y.outputs, 1), max_threads};
  }

  [[nodiscard]] std::int64_t threads() const { return round_up(cut.patches(), 32); }

  Patch patch;
  PlanarViews views;
  Chunking chunking;
  int size;
  int read;
  int lead;
  int store;
  int max_threads;
  TileCut cut;
  StagedWindow window{};
  bool stage_output = false;
  std::int64_t output_pitch = 0, input_offset = 0, output_offset = 0, shared_bytes = 0;
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  if (auto why = why_not_planar(problem)) return why;
  // Past 32 separable taps, a patch's halo is most of its work; two_stage takes those.
  const bool separable = problem.as<Upfirdn2d>().filter == FilterForm::separable;
  return why_no_patch(problem, separable ? 32 : 96, passes(problem) > 1 ? 1024 : 144);
}

struct Defaults {
  int tile_w, tile_h, loop_x, loop_y;
};

Defaults defaults_for(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<Upfirdn2d>();
  const Tensor& output = problem.output();
  const int size = size_of(problem.dtype());
  const bool shrinks = op.x.down > op.x.up;
  const bool plain = op.x.down == op.x.up && output.vector_bytes(3) == 16 && output.width() >= 32;
  // A high patch would overhang a small plane, and shrinking it would take too many registers.
  const bool low = shrinks || output.height() < 16;
  // A patch's row is 16 bytes where that is one aligned store, and else 8.
  Defaults defaults{.tile_w = plain ? 256 : 128,
                    .tile_h = size == 2 && !low ? 32 : 16,
                    .loop_x = loop_for(op.x, std::max((plain ? 16 : 8) / size, 1)),
                    .loop_y = low ? 4 : 8};
  if (!shrinks && !plain) {
    defaults.tile_w = 512;
    defaults.tile_h = op.y.up == 1 ? 8 : 16;
    // A higher patch spreads the loading of many weights, or the unpacking of 16-bit rows, over more outputs.
    const bool costly = op.y.up > 1 ? op.filter == FilterForm::full && op.filter_taps() > 100
                                    : size == 2 && output.height() >= 64 && problem.bytes() > 128 << 20;
    if (costly && !low) defaults.loop_y = 16;
  }

  // A small problem needs more threads, and a very small one more blocks too.
  const std::int64_t share = output.elements() / device.processors;
  const Patch patch{problem, defaults.loop_x, defaults.loop_y};
  if (!low && share < std::int64_t{512} * patch.x.outputs * patch.y.outputs) {
    defaults.loop_y = 4;
    defaults.tile_h = std::max(defaults.tile_h / 2, 8);
  }
  if (share < 1024) {
    defaults.loop_x = std::max(defaults.loop_x / 2, 1);
    defaults.tile_w /= 2;
  }
  return defaults;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const int size = size_of(problem.dtype());
  const Defaults defaults = defaults_for(problem, device);
  Space space;
  space.axis("tile_w", {32, 64, 128, 256, 512, 1024}, defaults.tile_w);
  space.axis("tile_h", {8, 16, 32, 64, 128}, defaults.tile_h);
  space.axis("loop_x", {1, 2, 3, 4, 6, 8}, defaults.loop_x);
  space.axis("loop_y", {1, 2, 4, 8, 16}, defaults.loop_y);
  add_read_ahead(space, problem, device, /*busy=*/size_of(problem.dtype()) == 2);

  space.require("the patch fits in registers and unrolls in reasonable time", [=](const Parameters& v) {
    const Patch patch{problem, v.at("loop_x"), v.at("loop_y")};
    return registers(problem, patch) <= kMaxRegisters &&
           patch.operations() / passes(problem) <= kMaxOperations;
  });
  space.require("the tile fits in shared memory", [=](const Parameters& v) {
    return Tiling{problem, v}.shared_bytes <= device.max_shared_bytes;
  });
  space.require("the tiles can be counted in 31 bits", [=](const Parameters& v) {
    return Tiling{problem, v}.cut.tiles <= kMaxInt;
  });

  space.prefer([=](const Parameters& v) {
    const Tiling t{problem, v};
    const Patch& patch = t.patch;
    const int row_bytes = std::max(patch.x.step, patch.x.outputs) * size;
    const int patch_bytes = std::max(patch.x.step * patch.y.step, patch.x.outputs * patch.y.outputs) * size;
    const bool good_patch = row_bytes >= 8 && row_bytes <= 48 && patch_bytes >= 32 && patch_bytes <= 512 &&
                            patch.y.outputs >= std::min<std::int64_t>(problem.output().height(), 4) / 2 &&
                            patch.y.outputs < 2 * problem.output().height() &&
                            patch.y.inputs <= 4 * patch.y.step &&
                            patch.operations() / passes(problem) <= 4000;
    const bool full_warps = t.cut.patches() * 5 >= t.threads() * 4 && t.threads() >= 64 && t.threads() <= 320;
    const bool long_rows = t.cut.tiles_x == 1 || t.cut.patches_x * row_bytes >= 256;
    return good_patch && full_warps && long_rows && t.shared_bytes >= 6 << 10 && t.shared_bytes <= 56 << 10;
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Tiling t{problem, v};
  const TiledParams params{.ahead = read_ahead(problem, v, t.cut.tiles),
                           .input = t.views.input,
                           .output = t.views.output,
                           .gain = t.patch.op.gain,
                           .first_x = t.patch.x.first,
                           .first_y = t.patch.y.first,
                           .tiles_x = Divisor::of(t.cut.tiles_x),
                           .tiles_y = Divisor::of(t.cut.tiles_y),
                           .patches_x = Divisor::of(t.cut.patches_x),
                           .patches_y = Divisor::of(t.cut.patches_y),
                           .staging = plan_staging(t.window, t.chunking, t.threads()),
                           .tile_planes = static_cast<int>(t.cut.planes),
                           .input_offset = static_cast<int>(t.input_offset),
                           .output_offset = static_cast<int>(t.output_offset),
                           .output_pitch = static_cast<int>(t.output_pitch)};
  const GpuCall call{.kernel = t.patch.kernel("tiled", {{"kChunk", t.chunking.length},
                                                        {"kShifted", t.chunking.shifted},
                                                        {"kRead", t.read},
                                                        {"kLead", t.lead},
                                                        {"kStore", t.store},
                                                        {"kStageOutput", t.stage_output},
                                                        {"kPasses", passes(problem)},
                                                        {"kMaxThreads", t.max_threads}}),
                     .grid = {t.cut.tiles, t.views.batches},
                     .block = {t.threads()},
                     .shared_bytes = t.shared_bytes};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family upfirdn2d_tiled() {
  return {.name = "tiled",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
