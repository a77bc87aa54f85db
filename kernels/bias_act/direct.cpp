// The space and launch of direct.cuh.
//
// A thread takes loop_x vectors at a time, and in the backward up to `rounds` times. Where a block takes a
// tile of columns, that is up to tile_c vectors wide.

#include "kernels/bias_act/direct.cuh"

#include <numeric>

#include "kernels/bias_act/launch.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"

namespace ft {
namespace {

constexpr int kSectorBytes = 32;

struct Matrix : BiasActShape {
  explicit Matrix(const Problem& problem) : BiasActShape{problem}, whole{around_bias()} {
    const int bytes = size_of(problem.dtype());
    vector = dense ? kFullAlignment / bytes : 1;
    for (std::size_t i = 0; i < problem.operands().size(); ++i) {
      const std::optional<Tensor>& tensor = problem.operands()[i];
      if (tensor && !problem.op().operands[i].small)
        vector = std::min<i64>(vector, tensor->alignment / bytes);
    }
    across = whole.channels > 1 && whole.inner * bytes < kSectorBytes;
    vector = std::gcd(vector, across ? whole.count() : whole.inner);
    // A row is as many of the outer axis as make whole vectors.
    const i64 width = whole.channels * whole.inner;
    joined_rows = across ? vector / std::gcd(vector, width) : 1;
    columns = across ? joined_rows * width / vector : 1;
    items = across ? whole.outer / joined_rows : whole.outer * whole.inner / vector;
  }

  ChannelSums whole;
  bool across;
  i64 vector, joined_rows, columns, items;
};

struct Defaults {
  int threads = 256, loop = 2, rounds = 1, tile_columns = 256;
};

// A backward needs no second launch where a block can take all of a channel. Else its blocks are large, so
// that they leave few partial sums.
Defaults defaults_for(const Problem& problem, const DeviceInfo& device) {
  const Matrix m{problem};
  const i64 per_processor = m.whole.count() / m.vector / device.processors;
  Defaults defaults{.loop = per_processor < 1024 ? 1 : 2};
  if (!m.sums_output) return defaults;
  const i64 groups = m.across ? m.columns / 2 : m.whole.channels;
  const i64 per_group = m.across ? 2 * m.items : m.items;
  if (per_group <= 4096 || (per_group <= 32768 && groups >= 2 * i64{device.processors}))
    return {per_group <= 512 ? 256 : 512, per_group <= 256 ? 1 : 4, 16, 2};
  if (m.across) return {256, 4, per_processor < 8192 ? 1 : per_processor < 65536 ? 4 : 16, 32};
  return {256, 4, per_processor < 32768 ? 1 : 2, 256};
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const Defaults defaults = defaults_for(problem, device);
  Space space;
  space.axis("block_x", {128, 256, 512}, defaults.threads);
  space.axis("loop_x", {1, 2, 4}, defaults.loop);
  space.axis("rounds", {1, 2, 4, 16}, defaults.rounds);
  space.axis("tile_c", {2, 8, 32, 256}, defaults.tile_columns);
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& /*device*/) {
  const Matrix m{problem};
  if (m.whole.count() == 0)
    return m.sums_output ? Recipe{{gpu_channel_sum(problem, {0, m.whole.channels, 1})}} : Recipe{};
  const auto extent = [](i64 size) {
    return PatchGrid::Extent{size, Divisor::of(std::clamp<i64>(size, 1, kMaxInt))};
  };
  const i64 most_threads = v.at("block_x");
  const i64 loop = v.at("loop_x");
  const i64 tiles = ceil_div(m.columns, std::min<i64>(v.at("tile_c"), most_threads));
  const i64 tile_columns = ceil_div(m.columns, tiles);
  const i64 threads = std::min<i64>(round_up(ceil_div(m.items, loop) * tile_columns, 32), most_threads);
  const i64 per_round = threads / tile_columns * loop;
  const i64 parts = ceil_div(m.items, per_round * (m.sums_output ? v.at("rounds") : 1));
  const ChannelSums sums = m.across ? ChannelSums{parts * m.joined_rows, m.whole.channels, m.whole.inner}
                                    : ChannelSums{1, m.whole.channels, parts};
  const bool writes_sums = sums.outer * sums.inner == 1;
  BiasActParams params{.rule = m.rule,
                       .channels = extent(m.whole.channels),
                       .inner = extent(m.across ? m.whole.inner : m.whole.inner / m.vector),
                       .first = extent(m.across ? tiles : parts),
                       .blocks = parts * (m.across ? tiles : m.whole.channels),
                       .items = m.items,
                       .columns = m.columns,
                       .tile_columns = Divisor::of(tile_columns),
                       .rounds = static_cast<int>(ceil_div(m.items, per_round * parts)),
                       .writes_sums = writes_sums ? 1 : 0};
  std::ranges::transform(m.axes.sizes, params.sizes, extent);
  std::memcpy(params.strides, m.axes.strides, sizeof params.strides);

  const bool wide =
      needs_wide_index(problem) || (m.reads_saved && problem.input(BiasAct::kSaved).span() >= 2 * kIntReach);
  const int sum_bytes = size_of(accumulator(problem.dtype()));
  const GpuCall call{
      .kernel = {problem.op_name() + "_direct",
                 "kernels/bias_act/direct.cuh",
                 {{"kType", static_cast<int>(problem.dtype())},
                  {"kBiasType", static_cast<int>(m.bias_dtype)},
                  {"kGradientType", static_cast<int>(problem.output(m.sums_output ? 1 : 0).dtype)},
                  {"kBackward", m.backward},
                  {"kRelu", m.relu},
                  {"kAddsBias", m.adds_bias},
                  {"kReadsSaved", m.reads_saved},
                  {"kSumsOutput", m.sums_output},
                  {"kAcross", m.across},
                  {"kStrided", !m.dense},
                  {"kWide", wide},
                  {"kVector", static_cast<int>(m.vector)},
                  {"kLoop", v.at("loop_x")},
                  {"kThreads", v.at("block_x")}}},
      .grid = {std::min<i64>(params.blocks, kMaxInt)},
      .block = {threads},
      .shared_bytes = m.sums_output ? most_threads * (m.across ? m.vector : 1) * sum_bytes : 0};
  Recipe recipe{.launches = {{call, bias_act_bindings(), bytes_of(params)}}};
  if (!m.sums_output || writes_sums) return recipe;
  recipe.launches.push_back(gpu_channel_sum(problem, sums));
  recipe.workspace_bytes = sums.count() * sum_bytes;
  return recipe;
}

}  // namespace

Family bias_act_direct() {
  return {.name = "direct", .operators = {"bias_act", "bias_act_backward"}, .space = space, .lower = lower};
}

}  // namespace ft
