// The host's side of patch.cuh, shared by the small families.
#pragma once

#include <optional>
#include <string>

#include "device/recipe.hpp"
#include "kernels/common/views.cuh"
#include "operators/upfirdn2d.hpp"

namespace ft {

// `loop` counts periods of the inserted zeros: with up = 2, a loop of 4 makes 8 outputs.
struct PatchAxisShape {
  PatchAxisShape(const FirAxis& axis, int loop);

  int outputs;
  int first;   // the input under the first patch's start; negative in the padding
  int phase;   // the tap under which that input lies
  int inputs;  // that one patch reads
  int step;    // inputs from one patch to the next
};

struct Patch {
  // From loop_x and loop_y.
  Patch(const Problem& problem, int loop_x, int loop_y);

  // Each count is a whole number of periods.
  static Patch of_outputs(const Problem& problem, int across, int down);

  // Multiply-adds in the unrolled code, per lane. Compile time grows with it.
  [[nodiscard]] std::int64_t operations() const;
  // Roughly how many values are live at once.
  [[nodiscard]] std::int64_t registers(int lanes) const;
  // kernels/upfirdn2d/FAMILY.cuh with the constants of patch.cuh, then `more`.
  [[nodiscard]] GpuKernel kernel(const std::string& family,
                                 const std::vector<std::pair<std::string, int>>& more) const;

  Upfirdn2d op;
  DType dtype;
  DType filter_type;
  PatchAxisShape x;
  PatchAxisShape y;
};

// Cuts planes into equal tiles about `wanted_x` patches wide. What a narrow plane leaves over of `wanted`
// patches goes to more rows, then to more planes. A patch takes `lanes` threads.
struct TileCut {
  TileCut(const PlanarView& output, const Patch& patch, std::int64_t wanted_x, std::int64_t wanted,
          std::int64_t most, std::int64_t lanes = 1);

  [[nodiscard]] std::int64_t patches() const { return planes * patches_x * patches_y; }

  std::int64_t patches_x, patches_y, planes = 1;  // per tile
  std::int64_t tiles_x, tiles_y, tiles;
};

// Why the problem is too large for the unrolled kernels, if it is.
std::optional<std::string> why_no_patch(const Problem& problem, std::int64_t max_taps_per_axis,
                                        std::int64_t max_weights);

// The loop that makes a patch nearest to `outputs` long along `axis`, as a power of two.
int loop_for(const FirAxis& axis, int outputs);

// Past these, the code takes seconds to compile or spills registers.
inline constexpr std::int64_t kMaxOperations = 6000;
inline constexpr std::int64_t kMaxRegisters = 200;

}  // namespace ft
