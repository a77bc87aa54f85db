#include "kernels/banded/cpu/bands.hpp"

#include <algorithm>
#include <numeric>

namespace ft::cpu {
namespace {

const FirAxis& fir_of(const Problem& problem, Side side) {
  return side == Side::x ? problem.as<Upfirdn2d>().x : problem.as<Upfirdn2d>().y;
}

i64 fir_reach(const FirAxis& fir, i64 count) { return ((count - 1) * fir.down + fir.taps - 1) / fir.up + 1; }

// After so many bands, the weights repeat.
i64 fir_phases(const FirAxis& fir, i64 group) { return fir.up / std::gcd<i64>(fir.up, group * fir.down); }

i64 fir_layers(const Problem& problem, Side side) {
  return side == Side::x && has_full_filter(problem) ? problem.as<Upfirdn2d>().y.taps : 1;
}

// The inputs from the first that any of the bands reads, to the last.
std::pair<i64, i64> range_of(const Band* bands, i64 count) {
  i64 first = bands[0].first;
  i64 end = first;
  for (const Band& band : std::span{bands, bands + count}) {
    first = std::min(first, band.first);
    end = std::max(end, band.first + band.count);
  }
  return {first, end};
}

// A band that reads nothing lies at its neighbour, so that it widens no tile.
std::vector<Band> bands_of(const BandedMatrix& matrix, i64 outputs, i64 group) {
  i64 lowest = 0;
  while (lowest + 1 < outputs && matrix.row(lowest).empty()) ++lowest;
  std::vector<Band> bands;
  Band last{matrix.first(lowest), 0, 0};
  for (i64 start = 0; start < outputs; start += group) {
    i64 first = kMaxAxisLength;
    i64 end = 0;
    for (i64 o = start; o < std::min(start + group, outputs); ++o) {
      if (matrix.row(o).empty()) continue;
      first = std::min<i64>(first, matrix.first(o));
      end = std::max<i64>(end, matrix.first(o) + std::ssize(matrix.row(o)));
    }
    if (end == 0) first = end = last.first + std::max(last.count - 1, 0);
    last = bands.emplace_back(
        Band{first, static_cast<int>(end - first), static_cast<int>(last.weights + last.count * group)});
  }
  return bands;
}

void write_tables(const AxisRule& rule, BandAxis& axis, std::vector<std::byte>& constants) {
  const BandedMatrix matrix{rule};
  const std::vector<Band> bands = bands_of(matrix, axis.outputs, axis.group);
  axis.bands_at = round_up(std::ssize(constants), sizeof(Band));
  axis.weights_at = axis.bands_at + std::ssize(bands) * i64{sizeof(Band)};
  constants.resize(axis.weights_at +
                   (bands.back().weights + bands.back().count * axis.group) * axis.sum_bytes);
  std::memcpy(&constants[axis.bands_at], bands.data(), bands.size() * sizeof(Band));
  for (i64 o = 0; o < axis.outputs; ++o) {
    const Band& band = bands[o / axis.group];
    i64 at = band.weights + (matrix.first(o) - band.first) * axis.group + o % axis.group;
    for (const double weight : matrix.row(o)) {
      set_weight(&constants[axis.weights_at], axis.sum_bytes, at, weight == 0 ? 0 : weight);  // never -0
      at += axis.group;
    }
  }
}

}  // namespace

std::optional<std::string> why_not_banded(const Problem& problem) {
  return problem.holds<Interpolate>() ? why_not_weighted(problem) : std::nullopt;
}

bool has_full_filter(const Problem& problem) {
  return problem.holds<Upfirdn2d>() && problem.as<Upfirdn2d>().filter == FilterForm::full;
}

// Few channels leave much of a vector empty, where `rows` fills its vectors with the pixels of several rows.
// But it takes no 2-D filter, is slow on pixels with gaps between them, and has no room for long bands of
// them.
bool prefer_channels(const Problem& problem) {
  const i64 channels = problem.input().channels();
  const i64 rows = problem.input().batch() * std::min(problem.input().height(), problem.output().height());
  const bool suits_rows = !has_full_filter(problem) && dense_pixel(problem) > 1 && rows >= 16 &&
                          AxisShape{problem, Side::x}.reach(4) * channels <= 1024;
  return channels >= (suits_rows ? 32 : 8);
}

AxisShape::AxisShape(const Problem& problem, Side side) : sum_bytes_{size_of(accumulator(problem.dtype()))} {
  if (problem.holds<Upfirdn2d>()) {
    inputs = problem.input().sizes[2 + static_cast<int>(side)];
    outputs = problem.output().sizes[2 + static_cast<int>(side)];
    fir_ = fir_of(problem, side);
    layers_ = fir_layers(problem, side);
    step = static_cast<double>(fir_.down) / static_cast<double>(fir_.up);
    identity = false;
  } else {
    step = resize_.emplace(problem, side).step;
    inputs = resize_->inputs;
    outputs = resize_->outputs;
    identity = resize_->is_identity();
  }
}

i64 AxisShape::reach(i64 count) const {
  return resize_ ? resize_->reach(count) : std::min(fir_reach(fir_, count), inputs);
}

int AxisShape::best_group() const {
  // Per output: the inputs of its band, each a multiply-add and a share of the loads; and a band's overhead.
  const auto cost = [&](int group) {
    const double used = static_cast<double>(std::min<i64>(group, outputs)) / group;
    return (static_cast<double>(reach(group)) * (1 + 1.0 / group) + 4.0 / group) / used;
  };
  return std::min({1, 2, 4}, [&](int a, int b) { return cost(a) < cost(b); });
}

i64 AxisShape::scratch_bytes(i64 group, i64 tile) const {
  if (resize_) return 0;
  return Scratch::cost(layers_ * fir_phases(fir_, group) * fir_reach(fir_, group) * group * sum_bytes_) +
         Scratch::cost(ceil_div(tile, group) * i64{sizeof(Band)});
}

double multiply_adds(const Problem& problem) {
  const AxisShape x{problem, Side::x};
  const AxisShape y{problem, Side::y};
  const auto across = static_cast<double>(x.reach(1));
  const auto down = static_cast<double>(y.reach(1));
  if (has_full_filter(problem)) return across * down;
  return std::min(across + down * std::min(x.step, across), down + across * std::min(y.step, down));
}

BandAxis BandAxis::of(const Problem& problem, Side side, int group, std::vector<std::byte>& constants) {
  const AxisShape shape{problem, side};
  BandAxis axis{shape.inputs, shape.outputs, group, size_of(accumulator(problem.dtype()))};
  if (problem.holds<Upfirdn2d>()) {
    axis.layers = fir_layers(problem, side);
    axis.fir = fir_of(problem, side);
    axis.filter = Filter::of(problem);
    if (side == Side::y) axis.filter.gain = 1;
  } else {
    write_tables({problem, side}, axis, constants);
  }
  return axis;
}

i64 BandAxis::most_inputs(i64 tile, const std::vector<std::byte>& constants) const {
  if (layers > 0) return std::min(fir_reach(fir, tile), inputs);
  i64 most = 0;
  for (i64 start = 0; start < outputs; start += tile) {
    const auto [first, end] =
        range_of(bands(constants.data()) + start / group, ceil_div(std::min(tile, outputs - start), group));
    most = std::max(most, end - first);
  }
  return most;
}

BandReader::BandReader(const BandAxis& axis, const BandedOperands& operands, i64 tile, Scratch& scratch)
    : axis_{axis} {
  bands_.group = static_cast<int>(axis.group);
  if (axis.layers == 0) {
    stored_ = axis.bands(operands.tables);
    bands_.weights = operands.tables + axis.weights_at;
    return;
  }
  phases_ = fir_phases(axis.fir, axis.group);
  span_ = fir_reach(axis.fir, axis.group);
  void* const table = scratch.take(axis.layers * layer_step() * axis.sum_bytes);
  write_filter_weights(operands.filter, table);
  bands_.weights = table;
  made_ = reinterpret_cast<Band*>(scratch.take(ceil_div(tile, axis.group) * i64{sizeof(Band)}));
}

void BandReader::write_filter_weights(const void* filter, void* weights) const {
  const FirAxis& fir = axis_.fir;
  i64 at = 0;
  for (i64 layer = 0; layer < axis_.layers; ++layer) {
    for (i64 phase = 0; phase < phases_; ++phase) {
      const i64 first_tap = floor_mod(fir.before - phase * axis_.group * fir.down, fir.up);
      for (i64 input = 0; input < span_; ++input) {
        for (i64 output = 0; output < axis_.group; ++output) {
          const i64 tap = first_tap + input * fir.up - output * fir.down;
          double weight = 0;
          if (tap >= 0 && tap < fir.taps) {
            weight = axis_.filter.tap(filter, layer * fir.taps + tap) * axis_.filter.gain;
            if (weight == 0) weight = -0.0;  // see is_padding
          }
          set_weight(weights, axis_.sum_bytes, at++, weight);
        }
      }
    }
  }
}

Band BandReader::filter_band(i64 index) const {
  const FirAxis& fir = axis_.fir;
  const i64 start = index * axis_.group * fir.down - fir.before;
  const i64 unclipped = ceil_div(start, fir.up);
  const i64 first = std::clamp(unclipped, 0LL, axis_.inputs - 1);
  const i64 end =
      std::min<i64>(ceil_div(start + (axis_.group - 1) * fir.down + fir.taps, fir.up), axis_.inputs);
  if (end <= std::max(first, unclipped)) return {first, 0, 0};
  return {first, static_cast<int>(end - first),
          static_cast<int>((index % phases_ * span_ + first - unclipped) * axis_.group)};
}

const Bands& BandReader::bands(i64 start, i64 count) {
  if (start == start_ && count == bands_.outputs) return bands_;
  const i64 index = start / axis_.group;
  const i64 groups = ceil_div(count, axis_.group);
  for (i64 i = 0; made_ != nullptr && i < groups; ++i) made_[i] = filter_band(index + i);
  start_ = start;
  bands_.bands = made_ != nullptr ? made_ : stored_ + index;
  bands_.outputs = count;
  std::tie(bands_.first, bands_.end) = range_of(bands_.bands, groups);
  return bands_;
}

std::pair<i64, i64> BandReader::inputs(i64 start, i64 count) const {
  const auto band = [&](i64 output) {
    return made_ != nullptr ? filter_band(output / axis_.group) : stored_[output / axis_.group];
  };
  const i64 first = band(start).first;
  const Band last = band(start + count - 1);
  return {first, last.first + last.count - first};
}

}  // namespace ft::cpu
