// The space and launch of tensor_core.cuh.
//
// A tile is about tile_w outputs wide, and has rows, then planes, for about block_x threads. A patch is
// cells_y cells high. A block takes tiles_per_block tiles, or fewer where that would leave multiprocessors
// idle.

#include <algorithm>
#include <numeric>

#include "core/arithmetic.hpp"
#include "kernels/common/stage.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/patch.hpp"
#include "kernels/upfirdn2d/tensor_core.cuh"

namespace ft {
namespace {

constexpr std::int64_t kMaxThreads = 256;
constexpr std::int64_t kLanes = 4;  // to a patch

// A cell's matrix.
struct Matrix {
  explicit Matrix(const Problem& problem)
      : cell{Patch::of_outputs(problem, kCellX, kCellY)},
        pieces{problem.dtype() == DType::float16 ? 2 : 3},
        bands{static_cast<int>(ceil_div(cell.y.inputs, cell.y.step))},
        // Inputs come in words, so an odd start takes in one more.
        steps{static_cast<int>(ceil_div(cell.x.inputs + (cell.x.first & 1), 16 / cell.y.step))} {}

  [[nodiscard]] int registers() const { return bands * steps * pieces * 2; }

  Patch cell;
  int pieces, bands, steps;
};

struct Tiling : Matrix {
  Tiling(const Problem& problem, const Parameters& v)
      : Matrix{problem},
        patch{Patch::of_outputs(problem, 2 * kCellX, v.at("cells_y") * kCellY)},
        views{planar_views(problem)},
        chunking{problem.input()},
        read{std::gcd(std::gcd(patch.x.step, cell.y.step == 4 ? 8 : 4 * steps), 8)},
        lead{static_cast<int>(floor_mod(patch.x.first, std::min(read, chunking.length)))},
        cut{views.output,         patch, v.at("tile_w") / patch.x.outputs, v.at("block_x") / kLanes,
            kMaxThreads / kLanes, kLanes} {
    const std::int64_t last_lane = std::max(chunking.length - read, 0) + (cut.patches_x - 1) * patch.x.step +
                                   (4 / cell.y.step - 1) * 4 * steps;
    const std::int64_t run = lead / 2 * 2 + cell.x.step + 4 * steps;
    // Rows an odd number of vectors apart start in different banks.
    window = {.planes = cut.planes,
              .rows = cut.patches_y * patch.y.step + (bands - 1) * cell.y.step,
              .columns = last_lane + run,
              .pitch = round_up(last_lane + round_up(run + (chunking.shifted ? 2 : 0), read) + 8, 16) - 8};
  }

  [[nodiscard]] std::int64_t threads() const { return round_up(cut.patches() * kLanes, 32); }
  [[nodiscard]] std::int64_t shared_bytes() const {
    return std::max<std::int64_t>(2 * window.planes * window.rows * window.pitch, registers() * 128);
  }

  Patch patch;
  PlanarViews views;
  Chunking chunking;
  int read, lead;
  TileCut cut;
  StagedWindow window{};
};

std::optional<std::string> why_unsupported(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  if (size_of(problem.dtype()) != 2) return "it is for 16-bit types";
  if (auto why = why_not_planar(problem)) return why;
  if (auto why = why_no_patch(problem, 128, 1024)) return why;
  if (op.filter != FilterForm::full || op.filter_taps() < 25)
    return "it is for 2-D filters of 25 taps or more";
  if (2 * op.x.down % op.x.up != 0 || 2 * op.y.down % op.y.up != 0 || 4 % (2 * op.y.down / op.y.up) != 0)
    return "it needs a ratio of 1/2, 1 or 2 down the columns, and of some halves along the rows";
  if (Matrix{problem}.registers() > 160) return "it keeps the weights in registers";
  return {};
}

Space space(const Problem& problem, const DeviceInfo& device) {
  Space space;
  space.axis("tile_w", {64, 128, 256}, 256);
  space.axis("block_x", {64, 128, 256}, 128);
  space.axis("cells_y", {2, 4, 8, 16}, Chunking{problem.input()}.shifted ? 4 : 8);
  space.axis("tiles_per_block", {4, 16, 64}, 16);
  space.require("the card has tensor cores for both 16-bit types",
                [capable = device.capability() >= 80](const Parameters&) { return capable; });
  space.require("the tile fits in shared memory", [=](const Parameters& v) {
    return Tiling{problem, v}.shared_bytes() <= device.max_shared_bytes;
  });
  space.require("the tiles can be counted in 30 bits", [=](const Parameters& v) {
    return Tiling{problem, v}.cut.tiles <= kMaxInt / 2;
  });
  space.prefer([=](const Parameters& v) {
    const Tiling t{problem, v};
    return t.shared_bytes() <= 76 << 10 && t.registers() * v.at("cells_y") <= 1000 &&
           t.patch.y.outputs < 2 * problem.output().height();
  });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  const Tiling t{problem, v};
  const TensorCoreParams params{.input = t.views.input,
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
                                .tiles = static_cast<int>(t.cut.tiles)};
  // Whole waves of blocks, of as many as registers and shared memory allow at once.
  const std::int64_t wave =
      device.processors *
      std::max<std::int64_t>(std::min(65536 / (t.threads() * round_up(t.registers() + 72, 8)),
                                      device.max_shared_bytes / (t.shared_bytes() + 1024)),
                             1);
  const std::int64_t blocks =
      std::min(round_up(ceil_div(t.cut.tiles, v.at("tiles_per_block")), wave), t.cut.tiles);
  const GpuCall call{
      .kernel = t.patch.kernel("tensor_core", {{"kChunk", t.chunking.length},
                                               {"kShifted", t.chunking.shifted},
                                               {"kRead", t.read},
                                               {"kLead", t.lead},
                                               {"kStore", vector_length(problem.output(), 3, 2)},
                                               {"kPieces", t.pieces},
                                               {"kBands", t.bands},
                                               {"kSteps", t.steps}}),
      .grid = {blocks, t.views.batches},
      .block = {t.threads()},
      .shared_bytes = t.shared_bytes()};
  return {.launches = {{.call = call,
                        .arguments = {Binding::input(), Binding::input(1), Binding::output()},
                        .parameters = bytes_of(params)}}};
}

}  // namespace

Family upfirdn2d_tensor_core() {
  return {.name = "tensor_core",
          .operators = {"upfirdn2d"},
          .why_unsupported = why_unsupported,
          .space = space,
          .lower = lower};
}

}  // namespace ft
