// upfirdn2d on the CPU with a 2-D filter, a tile of one plane at a time. It is fastest on contiguous rows.
//
// A tile's input is converted and padded with zeros once, and split by the remainder of its row and column
// under the step. Outputs of one phase then read each tap at a fixed offset, so the whole tile is one long
// line: vectors run on across the ends of rows, whatever the width, and what they make there is dropped.
// The inserted zeros are never visited. Two phases of rows are made together and share their loads.

#include <algorithm>
#include <array>
#include <cstring>
#include <numeric>

#include "kernels/cpu/tiles.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/cpu/filter.hpp"

namespace ft::cpu {
namespace {

// Outputs `phases` apart use the same taps, on inputs `step` apart. A period is one output of each phase.
struct PhasedAxis {
  static PhasedAxis of(const FirAxis& fir, i64 multiple) {
    const i64 phases = std::lcm<i64>(fir.up / std::gcd(fir.up, fir.down), multiple);
    PhasedAxis axis{fir, phases, phases * fir.down / fir.up, ceil_div(-fir.before, fir.up), 0};
    axis.halo = std::max(axis.end(phases - 1) - 1, 0LL) / axis.step;
    return axis;
  }

  // A phase's inputs, counted from its period's first; and the tap over one of them.
  [[nodiscard]] i64 first(i64 phase) const {
    return ceil_div(phase * fir.down - fir.before, fir.up) - origin;
  }
  [[nodiscard]] i64 end(i64 phase) const {
    return ceil_div(phase * fir.down - fir.before + fir.taps, fir.up) - origin;
  }
  [[nodiscard]] i64 tap(i64 phase, i64 input) const {
    return (origin + input) * fir.up + fir.before - phase * fir.down;
  }

  FirAxis fir;
  i64 phases;
  i64 step;
  i64 origin;  // the first period's first input
  i64 halo;    // the further periods whose inputs a period reads
};

// A tile's scratch, in sums: staged[y % step][y / step][x], split[x % step][y % step][y / step][x / step],
// sums[x phase][y phase][y period][x period] and interleaved[y phase][y period][x].
// Wide rows go straight to `split`. Narrow ones are staged, since the whole tile then splits as one line.
struct Buffers {
  i64 pitch;        // periods in a row, with the halo
  i64 class_size;   // the rows of one remainder
  i64 split_size;   // the columns of one remainder, and what the last vector may read past them
  i64 phase_size;   // the outputs of one phase
  i64 paired_taps;  // in all phases
  i64 splits_later;
};

struct TiledParams {
  const Loops* loops;
  Planes input;
  Planes output;
  PhasedAxis x;
  PhasedAxis y;
  Filter filter;
  i64 separable;
  Tiling tiling;
  Buffers buffers;
  i64 prefetch;
};

// The bytes of each buffer, in the order in which the kernel takes them.
std::array<i64, 7> scratch_bytes(const TiledParams& p) {
  const i64 sum = p.loops->sum_bytes;
  const i64 inputs = p.x.step * p.buffers.split_size * sum;
  const i64 outputs = p.x.phases * p.y.phases * p.buffers.phase_size * sum;
  return {inputs,
          p.buffers.splits_later != 0 ? inputs : 0,
          outputs,
          p.x.phases > 1 ? outputs : 0,
          p.x.phases * p.y.phases / 2 * i64{sizeof(PairedTaps)},
          p.buffers.paired_taps * i64{sizeof(int)},
          p.buffers.paired_taps * 2 * sum};
}

class TiledKernel {
 public:
  using Params = TiledParams;

  TiledKernel(const Params& p, const KernelArguments& arguments, Scratch& scratch)
      : p_{p},
        loops_{*p.loops},
        input_{arguments.pointer<const std::byte>(0)},
        output_{arguments.pointer<std::byte>(2)} {
    const std::array<i64, 7> bytes = scratch_bytes(p);
    staged_bytes_ = bytes[0];
    staged_ = scratch.take(bytes[0]);
    split_ = p.buffers.splits_later != 0 ? scratch.take(bytes[1]) : staged_;
    sums_ = scratch.take(bytes[2]);
    woven_ = p.x.phases > 1 ? scratch.take(bytes[3]) : sums_;
    pairs_ = reinterpret_cast<PairedTaps*>(scratch.take(bytes[4]));
    auto* const offsets = reinterpret_cast<int*>(scratch.take(bytes[5]));
    list_taps(arguments.pointer<const void>(1), offsets, scratch.take(bytes[6]));
  }

  void run(const Tile& tile, const Tile& next) {
    const Buffers& b = p_.buffers;
    const i64 length = round_up(ceil_div(tile.size.y, p_.y.phases) * b.pitch - p_.x.halo, loops_.lanes);
    if (p_.prefetch > 0) {
      ahead_ = {p_.input.region(input_, inputs_of(next)), p_.output.region(output_, next),
                tile.size.z * multiply_adds_ * length / loops_.lanes};
    }
    const Tile read = inputs_of(tile);
    const i64 top = read.start.y - first_input(p_.y, tile.start.y);
    const Staging staging{read.start.x - first_input(p_.x, tile.start.x),
                          read.size.x,
                          top / p_.y.step,
                          top % p_.y.step,
                          read.size.y / p_.y.step,
                          read.size.y % p_.y.step};
    // The padding is zero still, if the last tile filled the same part.
    if (staging != last_staging_) std::memset(staged_, 0, staged_bytes_);
    last_staging_ = staging;
    const i64 whole_periods = tile.size.y / p_.y.phases;
    const i64 more_rows = tile.size.y % p_.y.phases;
    for (i64 plane = tile.start.z; plane < tile.start.z + tile.size.z; ++plane) {
      if (read.size.x > 0 && read.size.y > 0)
        stage(input_ + p_.input.offset(plane, read.start.y, read.start.x), staging);
      if (b.splits_later != 0) loops_.split(staged_, split_, p_.x.step, b.split_size);
      for (i64 pair = 0; pair < p_.x.phases * p_.y.phases / 2; ++pair) {
        loops_.correlate(pairs_[pair], split_, at(sums_, 2 * pair * b.phase_size),
                         at(sums_, (2 * pair + 1) * b.phase_size), length, ahead_);
      }
      if (p_.x.phases > 1) loops_.interleave(sums_, woven_, p_.x.phases, p_.y.phases * b.phase_size);
      write(output_ + p_.output.offset(plane, tile.start.y, tile.start.x), tile.size.x, whole_periods,
            more_rows);
    }
  }

 private:
  // Where the part of the input that a tile reads goes. Tiny planes cannot afford these divisions each.
  struct Staging {
    i64 left;
    i64 width;
    i64 first_period;
    i64 first_remainder;
    i64 whole_periods;
    i64 more_rows;

    bool operator==(const Staging&) const = default;
  };

  [[nodiscard]] std::byte* at(std::byte* buffer, i64 index) const {
    return buffer + index * loops_.sum_bytes;
  }

  static i64 first_input(const PhasedAxis& axis, i64 output) {
    return axis.origin + output / axis.phases * axis.step;
  }

  [[nodiscard]] Tile inputs_of(const Tile& tile) const {
    const auto range = [](const PhasedAxis& axis, i64 start, i64 count, i64 inputs) {
      const i64 first = first_input(axis, start);
      const i64 end = first + (ceil_div(count, axis.phases) + axis.halo) * axis.step;
      return std::pair{std::clamp(first, 0LL, inputs), std::clamp(end, 0LL, inputs)};
    };
    const auto [left, right] = range(p_.x, tile.start.x, tile.size.x, p_.input.width);
    const auto [top, bottom] = range(p_.y, tile.start.y, tile.size.y, p_.input.height);
    return {{left, top, tile.start.z}, {right - left, bottom - top, tile.size.z}};
  }

  [[nodiscard]] double weight(const void* filter, i64 row, i64 column) const {
    if (row < 0 || row >= p_.y.fir.taps) return 0;
    const Filter& f = p_.filter;
    return f.gain * (p_.separable != 0 ? f.tap(filter, row) * f.tap(filter, column)
                                       : f.tap(filter, row * p_.x.fir.taps + column));
  }

  void list_taps(const void* filter, int* offsets, std::byte* weights) {
    const auto& [x, y] = std::tie(p_.x, p_.y);
    PairedTaps* pair = pairs_;
    for (i64 across = 0; across < x.phases; ++across) {
      const auto [left, right] = std::pair{x.first(across), x.end(across)};
      for (i64 down = 0; down < y.phases; down += 2, ++pair) {
        const std::array<std::pair<i64, i64>, 3> parts{
            {{y.first(down), std::min(y.end(down), y.first(down + 1))},
             {y.first(down + 1), y.end(down)},
             {std::max(y.end(down), y.first(down + 1)), y.end(down + 1)}}};
        *pair = {offsets, weights};
        int count = 0;
        for (int part = 0; part < 3; ++part) {
          for (i64 row = parts[part].first; row < parts[part].second; ++row) {
            const i64 row_start = row % y.step * p_.buffers.class_size + row / y.step * p_.buffers.pitch;
            for (i64 column = left; column < right; ++column, ++count) {
              offsets[count] =
                  static_cast<int>(column % x.step * p_.buffers.split_size + row_start + column / x.step);
              for (int i = 0; i < 2; ++i)
                set_weight(weights, loops_.sum_bytes, 2 * count + i,
                           weight(filter, y.tap(down + i, row), x.tap(across, column)));
            }
          }
          pair->ends[part] = count;
        }
        multiply_adds_ += count + pair->ends[1] - pair->ends[0];
        offsets += count;
        weights = at(weights, 2 * count);
      }
    }
  }

  // Converts the rows of each remainder.
  void stage(const std::byte* input, const Staging& s) {
    const Buffers& b = p_.buffers;
    const i64 step = p_.y.step;
    i64 remainder = s.first_remainder;
    i64 period = s.first_period;
    for (i64 row = 0; row < step; ++row) {
      const i64 lines = s.whole_periods + (row < s.more_rows ? 1 : 0);
      if (lines == 0) return;
      const Source source{input + row * p_.input.row_step * loops_.element_bytes, step * p_.input.row_step,
                          p_.input.stride};
      const i64 start = remainder * b.class_size + period * b.pitch;
      if (p_.x.step > 1 && b.splits_later == 0) {
        loops_.split_lines(source, {at(split_, start), b.pitch}, lines, s.width,
                           {p_.x.step, b.split_size, s.left});
      } else {
        loops_.widen_lines(source, {at(staged_, start * p_.x.step + s.left), b.pitch * p_.x.step}, lines,
                           s.width);
      }
      if (++remainder == step) {
        remainder = 0;
        ++period;
      }
    }
  }

  // Converts the rows of each phase.
  void write(std::byte* output, i64 width, i64 whole_periods, i64 more_rows) {
    const Buffers& b = p_.buffers;
    for (i64 row = 0; row < (whole_periods > 0 ? p_.y.phases : more_rows); ++row) {
      loops_.narrow_lines({at(woven_, row * b.phase_size * p_.x.phases), b.pitch * p_.x.phases},
                          {output + row * p_.output.row_step * loops_.element_bytes,
                           p_.y.phases * p_.output.row_step, p_.output.stride},
                          whole_periods + (row < more_rows ? 1 : 0), width);
    }
  }

  const Params& p_;
  const Loops& loops_;
  const std::byte* input_;
  std::byte* output_;
  std::byte *staged_, *split_, *sums_, *woven_;
  i64 staged_bytes_;
  PairedTaps* pairs_;
  i64 multiply_adds_ = 0;  // in a period
  std::optional<Staging> last_staging_;
  Prefetcher ahead_;
};

double multiply_adds(const Upfirdn2d& op) {
  return static_cast<double>(op.x.taps * op.y.taps) / static_cast<double>(op.x.up * op.y.up);
}

// All but the tiling and the buffers.
TiledParams params_of(const Problem& problem, const DeviceInfo& device) {
  const auto& op = problem.as<Upfirdn2d>();
  return {.loops = &loops_for(problem.dtype(), device.identity),
          .input = Planes::of(problem.input(), 1),
          .output = Planes::of(problem.output(), 1),
          .x = PhasedAxis::of(op.x, 1),
          .y = PhasedAxis::of(op.y, 2),
          .filter = Filter::of(problem),
          .separable = op.filter == FilterForm::separable ? 1 : 0};
}

// Sets the buffers for tiles of that size, and says whether they fit in the scratch.
bool fit(TiledParams& p, const Extent& tile) {
  const i64 taps =
      p.x.phases * ceil_div(p.x.fir.taps, p.x.fir.up) * p.y.phases * ceil_div(p.y.fir.taps, p.y.fir.up);
  if (std::max({taps, p.x.step * p.y.step, p.x.halo * p.y.halo}) > Scratch::kBytes) return false;
  const i64 lanes = p.loops->lanes;
  const i64 pitch = tile.x / p.x.phases + p.x.halo;
  const i64 rows = tile.y / p.y.phases;
  const i64 class_size = (rows + p.y.halo) * pitch;
  const i64 width = std::min(tile.x / p.x.phases * p.x.step, p.input.width);
  const bool splits_later = p.x.step > 1 && !splits_by_vectors(p.x.step, width, p.input.stride, lanes);
  p.buffers = {pitch,
               class_size,
               round_up(p.y.step * class_size, lanes) + lanes,
               round_up(rows * pitch, lanes),
               taps,
               splits_later ? 1 : 0};
  i64 total = 0;
  for (const i64 bytes : scratch_bytes(p)) total += Scratch::cost(bytes);
  return total <= Scratch::kBytes;
}

Space space(const Problem& problem, const DeviceInfo& device) {
  TiledParams p = params_of(problem, device);
  NearbySpace nearby;
  // Whole rows stream best. A tile has several times the rows of its halo, if the scratch allows.
  nearby.axis("tile_w", {64, 128, 256, 512, 1024, 2048}, 1024);
  nearby.axis("tile_h", {4, 8, 16, 32, 64, 128, 256},
              std::max(8192.0 / static_cast<double>(std::max(p.input.width, p.output.width)), 16.0));
  nearby.axis("prefetch", {0, 1}, 1);
  Space space = std::move(nearby).finish(work_of(problem, multiply_adds(problem.as<Upfirdn2d>())));
  space.require("the taps and the smallest tile fit in the scratch",
                [fits = fit(p, {p.x.phases, p.y.phases, 1})](const Parameters&) { return fits; });
  return space;
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  TiledParams p = params_of(problem, device);
  const Extent whole{p.output.width, p.output.height, problem.output().planes()};
  Extent wanted{v.at("tile_w"), v.at("tile_h")};
  Extent tile{.z = std::clamp(wanted.y / whole.y, 1LL, whole.z)};
  for (;;) {
    tile.x = even_tile(whole.x, wanted.x, p.x.phases);
    tile.y = even_tile(whole.y, wanted.y, p.y.phases);
    if (fit(p, tile)) break;
    const bool narrower = tile.y == p.y.phases || (tile.x > p.x.phases && tile.y < 4 * p.y.halo * p.y.phases);
    i64& side = narrower ? wanted.x : wanted.y;
    side = std::min(side, narrower ? tile.x : tile.y) * 3 / 4;
  }
  p.tiling = Tiling::of(whole, tile, work_of(problem, multiply_adds(problem.as<Upfirdn2d>())), v);
  p.prefetch = v.at("prefetch");
  return {.launches =
              launches_of<TiledKernel>(problem, p, {Binding::input(), Binding::input(1), Binding::output()})};
}

}  // namespace
}  // namespace ft::cpu

namespace ft {

Family upfirdn2d_cpu_tiled() {
  return {.name = "tiled",
          .operators = {"upfirdn2d"},
          .device = DeviceKind::cpu,
          .sources = {"kernels/upfirdn2d/cpu/tiled.cpp"},
          .space = cpu::space,
          .lower = cpu::lower};
}

}  // namespace ft
