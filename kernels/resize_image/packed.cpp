// The family of across.cuh, down.cuh and down_stacked.cuh. Any sizes share a few kernels.

#include <algorithm>
#include <bit>
#include <stdexcept>

#include "kernels/common/views.hpp"
#include "kernels/resize_image/across.cuh"
#include "kernels/resize_image/down.cuh"
#include "kernels/resize_image/down_stacked.cuh"
#include "kernels/resize_image/passes.hpp"

namespace ft {
namespace {

constexpr std::int64_t kMostShared = 48 << 10;

// Four taps of an output, from the `first`. Those that it does not have are zero.
Quad quad_of(const ImageWeights& weights, std::int64_t output, std::int64_t first) {
  Quad result{};
  for (std::int64_t k = std::max<std::int64_t>(first, 0); k < std::min(first + 4, weights.taps); ++k) {
    int rest = weights.values[output * weights.taps + k];
    for (unsigned& word : result.digits) {
      const auto digit = static_cast<signed char>(rest);
      word |= static_cast<unsigned>(static_cast<unsigned char>(digit)) << 8 * (k - first);
      rest = (rest - digit) / 256;
    }
    if (rest != 0) throw std::logic_error{"a weight has more than 24 bits"};
  }
  return result;
}

// Of a row under `inputs` pixels: the misalignment, the taps that fill the last quad, and the word after
// them.
std::int64_t pieces_under(std::int64_t inputs, int pixel) {
  return ceil_div(15 + (inputs + 3) * pixel + 4, 16);
}

// A kernel's kQuads.
int unrolled(std::int64_t quads) { return quads <= 4 ? static_cast<int>(quads) : 0; }

struct AcrossTile {
  // tile_w and tile_h are upper limits, which shared memory may lower.
  AcrossTile(const Problem& problem, std::int64_t height, const Parameters& v) {
    const int pixel = pixel_bytes(problem).value();
    const auto bytes = [&] { return rows * 16 * (pieces_under(most_columns(problem, columns), pixel) + 2); };
    columns = round_up(even_part(problem.output().width(), v.at("tile_w")), 4);
    rows = round_up(even_part(height, v.at("tile_h")), 4);
    while (bytes() > kMostShared && (rows > 4 || columns > 4)) {
      if (rows > 4 && (columns <= 32 || rows > 8)) {
        rows = round_up(rows / 2, 4);
      } else {
        columns = round_up(columns / 2, 4);
      }
    }
    fits = bytes() <= kMostShared;
  }

  std::int64_t columns, rows;
  bool fits;
};

Launch across(const Problem& problem, const Parameters& v, const ImagePass& pass, const ImageWeights& weights,
              std::vector<std::byte>& constants) {
  const int pixel = pixel_bytes(problem).value();
  const std::int64_t columns = pass.to.width();
  const AcrossTile tile{problem, pass.to.height(), v};
  std::int64_t widest = 0;
  for (std::int64_t left = 0; left < columns; left += tile.columns)
    widest = std::max<std::int64_t>(
        widest, weights.first[std::min(left + tile.columns, columns) - 1] - weights.first[left]);
  const std::int64_t pieces = pieces_under(widest + weights.taps, pixel);
  const std::int64_t quads = ceil_div(weights.taps, 4);
  std::vector<Quad> table(quads * columns);
  for (std::int64_t i = 0; i < std::ssize(table); ++i)
    table[i] = quad_of(weights, i % columns, i / columns * 4);
  const AcrossPass params{
      .from = lines_of(pass.from, pixel),
      .to = lines_of(pass.to, pixel),
      .planes = Divisor::of(pass.to.channels() / pixel),
      .tiles_x = Divisor::of(ceil_div(columns, tile.columns)),
      .tiles_y = Divisor::of(ceil_div(pass.to.height(), tile.rows)),
      .tile_w = Divisor::of(tile.columns),
      .pieces = Divisor::of(pieces),
      .tile_h = static_cast<int>(tile.rows),
      .thread_h = static_cast<int>(
          4 * ceil_div(tile.rows / 4, std::max<std::int64_t>(v.at("block_x") / tile.columns, 1))),
      .pitch = static_cast<int>(16 * pieces + floor_mod(pass.from.strides[2], 16)),
      .columns = static_cast<int>(columns),
      .quads = static_cast<int>(quads),
      .firsts = append(weights.first, constants),
      .weights = append(table, constants)};
  const GpuCall call{.kernel = {.name = "resize_image_across",
                                .file = "kernels/resize_image/across.cuh",
                                .constants = {{"kPixel", pixel},
                                              {"kQuads", unrolled(quads)},
                                              {"kStacked", pass.writes_workspace()}}},
                     .grid = {pass.to.planes() / pixel * params.tiles_x.value * params.tiles_y.value},
                     .block = {v.at("block_x")},
                     .shared_bytes = round_up(tile.rows * params.pitch + 16, 16)};
  return {.call = call, .parameters = bytes_of(params)};
}

bool has_aligned_rows(const Tensor& image, int pixel) {
  return (image.alignment | image.strides[0] | (pixel == 1 ? image.strides[1] : 0) | image.strides[2]) % 4 ==
         0;
}

bool has_whole_words(const Tensor& image, int pixel) {
  return has_aligned_rows(image, pixel) && image.width() * pixel % 4 == 0;
}

// A row of the target may start within a word, and so touch one more.
std::int64_t words_in(std::int64_t row_bytes, bool aligned) {
  return ceil_div(row_bytes + (aligned ? 0 : 3), 4);
}

Launch down(const Problem& problem, const Parameters& v, const ImagePass& pass, const ImageWeights& weights,
            std::vector<std::byte>& constants) {
  const int pixel = pixel_bytes(problem).value();
  const int group = v.at("down_rows");
  const bool aligned = has_aligned_rows(pass.from, pixel) && has_aligned_rows(pass.to, pixel);
  const std::int64_t words = words_in(pass.to.width() * pixel, aligned);
  const std::int64_t quads = ceil_div(weights.taps, 4);
  std::vector<int> firsts = weights.first;
  firsts.resize(round_up(pass.to.height(), group), weights.first.back());
  std::vector<Quad> table(firsts.size() * quads);
  for (std::int64_t i = 0; i < pass.to.height() * quads; ++i)
    table[i] = quad_of(weights, i / quads, i % quads * 4);
  const DownPass params{
      .from = lines_of(pass.from, pixel),
      .to = lines_of(pass.to, pixel),
      .planes = Divisor::of(pass.to.channels() / pixel),
      .blocks = Divisor::of(ceil_div(words * ceil_div(pass.to.height(), group), v.at("block_x"))),
      .words = Divisor::of(words),
      .quads = static_cast<int>(quads),
      .firsts = append(firsts, constants),
      .weights = append(table, constants)};
  const GpuCall call{.kernel = {.name = "resize_image_down",
                                .file = "kernels/resize_image/down.cuh",
                                .constants = {{"kRows", group}, {"kAligned", aligned}}},
                     .grid = {pass.to.planes() / pixel * params.blocks.value},
                     .block = {v.at("block_x")}};
  return {.call = call, .parameters = bytes_of(params)};
}

// Of a lane: 4, unless 3 or 5 leave far fewer lanes idle at the end of a row.
int strip_columns(std::int64_t row_bytes) {
  const auto cost = [&](int columns) { return round_up(row_bytes, 32 * columns) * (columns == 4 ? 10 : 11); };
  return std::min({4, 5, 3}, [&](int a, int b) { return cost(a) < cost(b); });
}

Launch down_stacked(const Problem& problem, const Parameters& v, const ImagePass& pass,
                    const ImageWeights& weights, std::vector<std::byte>& constants) {
  const int pixel = pixel_bytes(problem).value();
  const int group = v.at("down_rows");
  const std::int64_t rows = pass.to.height();
  const bool adjacent = has_whole_words(pass.to, pixel);
  const int columns = adjacent ? 4 : strip_columns(pass.to.width() * pixel);
  const std::int64_t warps = ceil_div(pass.to.width() * pixel, 32 * columns);
  const std::int64_t strip_rows = round_up(even_part(rows, v.at("strip_h")), group);
  std::int64_t quads = 1;
  for (const int first : weights.first) quads = std::max(quads, ceil_div(first % 4 + weights.taps, 4));
  std::vector<int> firsts(round_up(rows, group) + group);
  std::vector<Quad> table(firsts.size() * quads);
  for (std::int64_t y = 0; y < rows; ++y) {
    firsts[y] = 4 * static_cast<int>(std::min<std::int64_t>(weights.first[y] / 4,
                                                            ceil_div(pass.from.height(), 4) - quads));
    for (std::int64_t q = 0; q < quads; ++q)
      table[y * quads + q] = quad_of(weights, y, firsts[y] + 4 * q - weights.first[y]);
  }
  const StackedPass params{
      .from = lines_of(pass.from, pixel),
      .to = lines_of(pass.to, pixel),
      .planes = Divisor::of(pass.to.channels() / pixel),
      .blocks = Divisor::of(ceil_div(32 * warps * ceil_div(rows, strip_rows), v.at("block_x"))),
      .warps = Divisor::of(warps),
      .quads = static_cast<int>(quads),
      .rows = static_cast<int>(strip_rows),
      .firsts = append(firsts, constants),
      .weights = append(table, constants)};
  const GpuCall call{.kernel = {.name = "resize_image_down_stacked",
                                .file = "kernels/resize_image/down_stacked.cuh",
                                .constants = {{"kRows", group},
                                              {"kColumns", columns},
                                              {"kAdjacent", adjacent},
                                              {"kQuads", unrolled(quads)}}},
                     .grid = {pass.to.planes() / pixel * params.blocks.value},
                     .block = {v.at("block_x")}};
  return {.call = call, .parameters = bytes_of(params)};
}

// No pass makes more than the larger length of each axis.
bool can_be_counted(const Problem& problem, const Parameters& v) {
  const std::int64_t height = std::max(problem.input().height(), problem.output().height());
  const std::int64_t width = std::max(problem.input().width(), problem.output().width());
  const int pixel = pixel_bytes(problem).value();
  const AcrossTile tile{problem, height, v};
  const std::int64_t words = (words_in(width * pixel, false) + 32) * height;
  const std::int64_t blocks =
      std::max(ceil_div(words, v.at("block_x")), ceil_div(height, tile.rows) * ceil_div(width, tile.columns));
  return words < kIntReach && problem.input().planes() / pixel < kMaxInt / 2 / blocks;
}

// Long strips spread a warp's set-up, while there are warps enough for several waves.
int default_strip(const Problem& problem, const DeviceInfo& device) {
  const std::int64_t rows = problem.output().elements() / (std::int64_t{128} * 48 * device.processors);
  return static_cast<int>(std::bit_floor(std::clamp<std::uint64_t>(rows, 2, 8)));
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const int pixel = pixel_bytes(problem).value_or(1);
  const bool wide_bands = problem.input().width() > 4 * problem.output().width();
  Space space;
  // A tile's row takes 350 to 700 bytes of the input.
  const std::int64_t columns = 700 * problem.output().width() / (problem.input().width() * pixel);
  space.axis("tile_w", {32, 64, 128, 256, 512},
             static_cast<int>(std::bit_floor(std::clamp<std::uint64_t>(columns, 64, 512))));
  space.axis("tile_h", {8, 16, 32, 64}, wide_bands ? 8 : 16);
  space.axis("strip_h", {2, 4, 8, 16, 32, 64}, default_strip(problem, device));
  space.axis("down_rows", {1, 2, 4}, has_whole_words(problem.output(), pixel) ? 2 : 1);
  space.axis("block_x", {128, 256}, 128);
  space.require("the bands of the smallest tile fit in shared memory", [=](const Parameters& v) {
    return AcrossTile{problem, 1, v}.fits;
  });
  space.require("the blocks can be counted in 31 bits",
                [=](const Parameters& v) { return can_be_counted(problem, v); });
  // The passes do not affect each other, so the sweep changes one at a time.
  space.prefer([defaults = space.with_defaults({})](const Parameters& v) {
    const auto kept = [&](const char* axis) { return v.at(axis) == defaults.at(axis); };
    return (kept("down_rows") && kept("strip_h")) || (kept("tile_w") && kept("tile_h"));
  });
  return space;
}

}  // namespace

Family resize_image_packed() {
  return {.name = "packed",
          .operators = {"resize_image"},
          .why_unsupported = [](const Problem& problem) -> std::optional<std::string> {
            const auto [least, most] = std::minmax(problem.input().strides[2], problem.output().strides[2]);
            if (least < 0 || most >= kIntReach) return "it needs row strides from 0 to 2^29";
            return why_not_lines(problem);
          },
          .space = space,
          .lower =
              [](const Problem& problem, const Parameters& v, const DeviceInfo&) {
                return recipe_of_passes(problem, [&](const ImagePass& pass, const ImageWeights& weights,
                                                     std::vector<std::byte>& constants) {
                  return (pass.along_rows()        ? across
                          : pass.reads_workspace() ? down_stacked
                                                   : down)(problem, v, pass, weights, constants);
                });
              }};
}

}  // namespace ft
