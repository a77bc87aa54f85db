// A resize or a separable filter on the CPU, with vectors along the rows. For planar tensors, channels-last
// ones with few channels, and (slowly) any other strides.
//
// Down the columns, an output row is a weighted sum of whole rows. Along the rows, a strip of rows is
// transposed, so that an output column is a weighted sum of whole columns, and transposed back. That pass
// costs more, so it comes where there are fewer rows: last when shrinking, first when growing. A tile of
// small planes holds several, whose rows share strips.

#include <algorithm>
#include <array>
#include <cmath>
#include <stdexcept>

#include "kernels/banded/cpu/bands.hpp"
#include "kernels/family.hpp"

namespace ft::cpu {
namespace {

constexpr i64 kLeadBytes = 96 << 10;  // beyond the rows of one band
constexpr i64 kMaxStrip = 64;         // 4 vectors of 16 lanes

enum class Order : i64 { down_then_across, across_then_down, down_only, across_only };

Order order_of(const AxisShape& x, const AxisShape& y) {
  if (x.identity) return Order::down_only;
  if (y.identity) return Order::across_only;
  return y.outputs <= y.inputs ? Order::down_then_across : Order::across_then_down;
}

// A tile's scratch, in sums.
struct Buffers {
  i64 pitch;    // of the rows between the passes
  i64 between;  // all of those rows
  i64 strip;    // rows in a strip
  i64 columns_in;
  i64 columns_out;
};

struct RowsParams {
  const Loops* loops;
  Planes input;
  Planes output;
  BandAxis x;
  BandAxis y;
  Tiling tiling;
  Order order;
  Buffers buffers;
  i64 tile_work;  // in vector operations
  i64 prefetch;
  i64 lead_bytes;  // how far the fetches run ahead, where a whole tile would overflow the cache
};

// The part of a tensor, or of the scratch, that a pass reads or writes.
template <class Byte>
struct Part {
  Byte* base;
  const Planes& planes;
  Tile tile;

  [[nodiscard]] Byte* plane(i64 index) const {
    return base + planes.offset(tile.start.z + index, tile.start.y, tile.start.x);
  }

  // Whether those rows are transposed already, as a signal's are whose channels come last.
  [[nodiscard]] bool has_adjacent_rows(i64 first, i64 count) const {
    return planes.row_step == 1 && planes.pixel == 1 && first % tile.size.y + count <= tile.size.y;
  }

  // Names `count` rows from the `first`, counted through the planes. Past the last, that one is repeated.
  template <class Pointer>
  void list_rows(i64 first, i64 count, Pointer* rows) const {
    const i64 step = planes.row_step * planes.element_bytes;
    Pointer* const end = rows + count;
    for (i64 z = first / tile.size.y, y = first % tile.size.y; z < tile.size.z && rows != end; ++z, y = 0) {
      Byte* const start = plane(z);
      for (; y < tile.size.y && rows != end; ++y) *rows++ = start + y * step;
    }
    std::fill(rows, end, rows[-1]);
  }
};
using From = Part<const std::byte>;
using To = Part<std::byte>;

class RowsKernel {
 public:
  using Params = RowsParams;

  RowsKernel(const Params& p, const KernelArguments& arguments, Scratch& scratch)
      : p_{p},
        loops_{*p.loops},
        operands_{arguments},
        x_{p.x, operands_, p.tiling.tile.x, scratch},
        y_{p.y, operands_, p.tiling.tile.y, scratch},
        between_{scratch.take(p.buffers.between * loops_.sum_bytes)},
        columns_in_{scratch.take(p.buffers.columns_in * loops_.sum_bytes)},
        columns_out_{scratch.take(p.buffers.columns_out * loops_.sum_bytes)} {}

  void run(const Tile& tile, const Tile& next) {
    const Bands& x = x_.bands(tile.start.x, tile.size.x);
    const Bands& y = y_.bands(tile.start.y, tile.size.y);
    const Tile read{{x.first, y.first, tile.start.z}, {x.inputs(), y.inputs(), tile.size.z}};
    if (p_.prefetch > 0) fetch_ahead(read, next);
    const From input{operands_.input, p_.input, read};
    const To output{operands_.output, p_.output, tile};
    if (p_.order == Order::down_only) return down(loops_.combine_elements, y, input, output);
    if (p_.order == Order::across_only) return across(x, loops_, input, loops_, output);

    const bool down_first = p_.order == Order::down_then_across;
    const Tile middle{{},
                      {(down_first ? read : tile).size.x, (down_first ? tile : read).size.y, tile.size.z}};
    const Planes planes{.per_batch = tile.size.z,
                        .plane_step = middle.size.y * p_.buffers.pitch,
                        .row_step = p_.buffers.pitch,
                        .stride = 1,
                        .pixel = p_.input.pixel,
                        .element_bytes = loops_.sum_bytes};
    if (down_first) {
      down(loops_.combine_to_sums, y, input, {between_, planes, middle});
      across(x, *loops_.on_sums, {between_, planes, middle}, loops_, output);
    } else {
      across(x, loops_, input, *loops_.on_sums, {between_, planes, middle});
      down(loops_.combine_from_sums, y, {between_, planes, middle}, output);
    }
  }

 private:
  void fetch_ahead(const Tile& read, const Tile& next) {
    const auto [x, width] = x_.inputs(next.start.x, next.size.x);
    const auto [y, height] = y_.inputs(next.start.y, next.size.y);
    const Region coming =
        p_.input.region(operands_.input, {{x, y, next.start.z}, {width, height, next.size.z}});
    if (coming.size() > p_.lead_bytes) {
      ahead_ = {p_.input.region(operands_.input, read).cut(p_.lead_bytes).second,
                coming.cut(p_.lead_bytes).first, p_.tile_work};
    } else {
      ahead_ = {coming, p_.output.region(operands_.output, next), p_.tile_work};
    }
  }

  void down(Combine combine, const Bands& y, const From& from, const To& to) {
    for (i64 z = 0; z < to.tile.size.z; ++z) {
      combine(y, {from.plane(z), from.planes.row_step, from.planes.stride},
              {to.plane(z), to.planes.row_step, to.planes.stride}, to.tile.size.x * p_.input.pixel, {},
              ahead_);
    }
  }

  void across(const Bands& x, const Loops& reader, const From& from, const Loops& writer, const To& to) {
    const i64 pixel = p_.input.pixel;
    const i64 rows = to.tile.size.y * to.tile.size.z;
    std::array<const void*, kMaxStrip> sources;
    std::array<void*, kMaxStrip> targets;
    for (i64 first = 0; first < rows; first += p_.buffers.strip) {
      const i64 count = std::min<i64>(p_.buffers.strip, round_up(rows - first, loops_.lanes));
      if (from.has_adjacent_rows(first, count)) {
        from.list_rows(first, 1, sources.data());
        reader.combine_to_sums(x, {sources[0], from.planes.stride}, {columns_out_, count}, count, {}, ahead_);
      } else {
        from.list_rows(first, count, sources.data());
        reader.rows_to_columns(sources.data(), count, from.planes.stride, x.inputs() * pixel, columns_in_,
                               ahead_);
        loops_.on_sums->combine_elements(x, {columns_in_, count * pixel}, {columns_out_, count * pixel},
                                         count * pixel, {}, ahead_);
      }
      to.list_rows(first, count, targets.data());
      writer.columns_to_rows(columns_out_, x.outputs * pixel, targets.data(), count, to.planes.stride,
                             ahead_);
    }
  }

  const Params& p_;
  const Loops& loops_;
  BandedOperands operands_;
  BandReader x_, y_;
  std::byte *between_, *columns_in_, *columns_out_;
  Prefetcher ahead_;
};

// What a problem's tiles cost, by their outputs and the inputs that they read.
struct Model {
  Model(const Problem& problem, const DeviceInfo& device)
      : loops{loops_for(problem.dtype(), device.identity)},
        x{problem, Side::x},
        y{problem, Side::y},
        order{order_of(x, y)},
        pixel{dense_pixel(problem)},
        planes{problem.output().planes() / pixel} {}

  [[nodiscard]] i64 rows_across(const Extent& tile, const Extent& read) const {
    return order == Order::down_only ? 0 : tile.z * (order == Order::across_then_down ? read.y : tile.y);
  }

  [[nodiscard]] Buffers buffers(const Parameters& v, const Extent& tile, const Extent& read) const {
    // An odd number of cache lines, so that a column's elements fall in different sets.
    const i64 line = 64 / loops.sum_bytes;
    const i64 pitch =
        (ceil_div((order == Order::down_then_across ? read.x : tile.x) * pixel, line) | 1) * line;
    const i64 rows = rows_across(tile, read);
    const i64 strip = std::min<i64>(v.at("unroll"), ceil_div(rows, loops.lanes)) * loops.lanes;
    return {pitch, order == Order::across_only ? 0 : rows * pitch, strip, read.x * pixel * strip,
            tile.x * pixel * strip};
  }

  [[nodiscard]] bool fits(const Parameters& v, const Extent& tile, const Extent& read) const {
    const Buffers b = buffers(v, tile, read);
    i64 bytes = x.scratch_bytes(v.at("loop_x"), tile.x) + y.scratch_bytes(v.at("loop_y"), tile.y);
    for (const i64 sums : {b.between, b.columns_in, b.columns_out})
      bytes += Scratch::cost(sums * loops.sum_bytes);
    return bytes <= Scratch::kBytes;
  }

  [[nodiscard]] i64 work(const Parameters& v, const Extent& tile, const Extent& read) const {
    const i64 width = order == Order::down_then_across ? read.x : tile.x;
    const i64 down =
        order == Order::across_only ? 0 : tile.z * tile.y * width * (y.reach(v.at("loop_y")) + 1);
    const i64 across = round_up(rows_across(tile, read), loops.lanes) *
                       (tile.x * (x.reach(v.at("loop_x")) + 1) + (tile.x + read.x) * kTransposeWork);
    return (down + across) * pixel / loops.lanes;
  }

  const Loops& loops;
  AxisShape x, y;
  Order order;
  i64 pixel;
  i64 planes;
};

// The rows of a tile whose height does not grow. Narrow ones come many to a tile, which spreads its overhead.
// Where the pass across has much arithmetic, a strip of several vectors hides a multiply-add's latency.
i64 shrinking_rows(const Model& m) {
  const double terms = static_cast<double>(m.x.reach(1)) / m.x.step;  // for each input
  const i64 vectors = terms >= 24 ? 4 : terms >= 5 ? 2 : 1;
  return std::max(8192 / std::max(m.x.inputs, 1LL), vectors * m.loops.lanes) / m.pixel;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  const Model m{problem, device};
  const bool growing = m.order == Order::across_then_down;
  const double work = work_of(problem, multiply_adds(problem));
  // Whole rows stream best. Growing, the rows that two tiles share go across twice, so a tile is as tall as
  // the threads allow.
  const double width = (growing ? 512 : 2048) / static_cast<double>(m.pixel);
  const double rows = static_cast<double>(m.planes * m.y.outputs) *
                      std::ceil(static_cast<double>(m.x.outputs) / width) / wanted_tiles(work, device);
  NearbySpace nearby;
  nearby.axis("tile_w", {16, 32, 64, 128, 256, 512, 1024, 2048}, width);
  nearby.axis("tile_h", {8, 16, 32, 64, 128, 256},
              growing ? std::clamp(rows, 32.0, m.loops.lanes > 8 ? 128.0 : 64.0)
              : problem.input().strides[2] == 1
                  ? 64
                  : std::clamp(std::min(static_cast<double>(shrinking_rows(m)), rows), 16.0, 128.0));
  nearby.axis("loop_x", {1, 2, 4}, m.x.best_group());
  nearby.axis("loop_y", {1, 2, 4}, m.y.best_group());
  nearby.axis("unroll", {1, 2, 4}, 4);
  // It would also fetch the rows between the bands.
  nearby.axis("prefetch", {0, 1}, bands_are_sparse(m.y.step, m.y.reach(1)) ? 0 : 1);
  Space space = std::move(nearby).finish(work);
  space.require("the bands of the smallest tile fit in the scratch", [=](const Parameters& v) {
    const Extent tile{v.at("loop_x"), v.at("loop_y"), 1};
    return m.fits(v, tile, {m.x.reach_limit(tile.x), m.y.reach_limit(tile.y), 1});
  });
  return space;
}

// The tile, and the most that one reads. It is the nominal one, cut down until it fits the scratch.
std::pair<Extent, Extent> fitted_tile(const Model& m, const Parameters& v, const BandAxis& x,
                                      const BandAxis& y, const std::vector<std::byte>& constants) {
  Extent wanted{v.at("tile_w"), v.at("tile_h"), std::clamp(v.at("tile_h") / y.outputs, 1LL, m.planes)};
  for (;;) {
    // Widths keep the output's vectors aligned. Heights stay as they are, to fill the strips.
    const i64 unit = wanted.x >= 64 && x.outputs > wanted.x ? 16 : x.group;
    const i64 height = y.outputs <= wanted.y + wanted.y / 8 ? y.outputs : wanted.y;
    const Extent tile{even_tile(x.outputs, wanted.x, unit), round_up(height, y.group), wanted.z};
    const Extent read{x.most_inputs(tile.x, constants), y.most_inputs(tile.y, constants), tile.z};
    if (m.fits(v, tile, read)) return {tile, read};
    // Fewer rows than a vector has lanes take as much scratch and time as that many.
    const bool few_rows = wanted.z / 2 * tile.y < m.loops.lanes;
    if (wanted.z > 1 && (!few_rows || tile.x == x.group)) {
      wanted.z /= 2;
    } else if (tile.x > x.group &&
               (tile.y == y.group || wanted.z > 1 || std::max(tile.x, read.x) * m.pixel > 4 * tile.y)) {
      wanted.x = std::min(wanted.x, tile.x) * 3 / 4;
    } else if (tile.y > y.group) {
      wanted.y = std::min(wanted.y, tile.y) / 2;
    } else {
      throw std::logic_error{"a band is longer than its limit"};
    }
  }
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  const Model m{problem, device};
  Recipe recipe;
  const BandAxis x = BandAxis::of(problem, Side::x, v.at("loop_x"), recipe.constants);
  const BandAxis y = BandAxis::of(problem, Side::y, v.at("loop_y"), recipe.constants);
  const auto [tile, read] = fitted_tile(m, v, x, y, recipe.constants);
  const RowsParams params{
      .loops = &m.loops,
      .input = Planes::of(problem.input(), m.pixel),
      .output = Planes::of(problem.output(), m.pixel),
      .x = x,
      .y = y,
      .tiling =
          Tiling::of({x.outputs, y.outputs, m.planes}, tile, work_of(problem, multiply_adds(problem)), v),
      .order = m.order,
      .buffers = m.buffers(v, tile, read),
      .tile_work = m.work(v, tile, read),
      .prefetch = v.at("prefetch"),
      .lead_bytes = m.y.reach(y.group) * read.x * m.pixel * m.loops.element_bytes + kLeadBytes};
  recipe.launches = launches_of<RowsKernel>(problem, params, BandedOperands::bindings());
  return recipe;
}

}  // namespace
}  // namespace ft::cpu

namespace ft {

Family banded_cpu_rows(std::vector<std::string> operators) {
  return {.name = "rows",
          .operators = std::move(operators),
          .device = DeviceKind::cpu,
          .sources = {"kernels/banded/cpu/rows.cpp"},
          .why_unsupported = [](const Problem& problem) -> std::optional<std::string> {
            if (cpu::has_full_filter(problem)) return "it needs a separable filter";
            return cpu::why_not_banded(problem);
          },
          .space = cpu::space,
          .lower = cpu::lower};
}

}  // namespace ft
