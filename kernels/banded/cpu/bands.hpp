// One axis of either operator as Bands, so that one kernel serves a resize and a filter alike.
//
// A resize's bands are constants of the plan. A filter's are made by each task, from the taps that land on
// real samples; the padding is what they leave out.
#pragma once

#include "kernels/cpu/tiles.hpp"
#include "kernels/interpolate/matrix.hpp"
#include "kernels/upfirdn2d/cpu/filter.hpp"

namespace ft::cpu {

// Why the problem has no bands, if it has none.
std::optional<std::string> why_not_banded(const Problem& problem);
// Whether its filter has weights of its own for each row.
bool has_full_filter(const Problem& problem);

// Whether the family `channels` is a better default than those with vectors along the rows.
bool prefer_channels(const Problem& problem);

// What follows from the sizes alone, at no cost.
class AxisShape {
 public:
  AxisShape(const Problem& problem, Side side);

  // About how many inputs `count` neighbouring outputs read.
  [[nodiscard]] i64 reach(i64 count) const;
  // Surely no more than this.
  [[nodiscard]] i64 reach_limit(i64 count) const { return std::min(2 * reach(count) + 8, inputs); }
  // The outputs to a band at which the loads saved are worth the most against the zeros added.
  [[nodiscard]] int best_group() const;
  // The scratch that a BandReader takes.
  [[nodiscard]] i64 scratch_bytes(i64 group, i64 tile) const;

  i64 inputs;
  i64 outputs;
  double step;    // inputs from one output to the next
  bool identity;  // the axis needs no pass

 private:
  std::optional<AxisRule> resize_;
  FirAxis fir_;
  i64 layers_ = 1;
  i64 sum_bytes_;
};

// Multiply-adds per output, for the cheaper order of the two passes.
double multiply_adds(const Problem& problem);

// What a kernel that reads bands is bound to. upfirdn2d has no constants, and interpolate no filter.
struct BandedOperands {
  static std::vector<Binding> bindings() {
    return {Binding::input(), Binding::input(1), Binding::constants(), Binding::output()};
  }

  explicit BandedOperands(const KernelArguments& arguments)
      : input{arguments.pointer<const std::byte>(0)},
        filter{arguments.pointer<const void>(1)},
        tables{arguments.pointer<const std::byte>(2)},
        output{arguments.pointer<std::byte>(3)} {}

  const std::byte* input;
  const void* filter;
  const std::byte* tables;
  std::byte* output;
};

// A kernel's parameters for one axis.
struct BandAxis {
  // A resize's tables are appended to `constants`.
  static BandAxis of(const Problem& problem, Side side, int group, std::vector<std::byte>& constants);

  // The most inputs that any tile reads. `tile` is a multiple of `group`.
  [[nodiscard]] i64 most_inputs(i64 tile, const std::vector<std::byte>& constants) const;

  // A resize's tables, within the constants.
  [[nodiscard]] const Band* bands(const std::byte* constants) const {
    return reinterpret_cast<const Band*>(constants + bands_at);
  }
  template <class Sum>
  [[nodiscard]] const Sum* weights(const std::byte* constants) const {
    return reinterpret_cast<const Sum*>(constants + weights_at);
  }

  i64 inputs;
  i64 outputs;
  i64 group;
  i64 sum_bytes;
  // Of a resize: offsets in the constants.
  i64 bands_at;
  i64 weights_at;
  // Of a filter, where `layers` is above 0. A full filter has a layer of weights for each of its rows.
  i64 layers;
  FirAxis fir;
  Filter filter;
};

class BandReader {
 public:
  // No tile is longer than `tile`.
  BandReader(const BandAxis& axis, const BandedOperands& operands, i64 tile, Scratch& scratch);

  // Valid until the next call. `start` is a multiple of the group.
  const Bands& bands(i64 start, i64 count);
  // About the first input of those outputs, and how many they read.
  [[nodiscard]] std::pair<i64, i64> inputs(i64 start, i64 count) const;
  // From one layer's weights to the next.
  [[nodiscard]] i64 layer_step() const { return phases_ * span_ * axis_.group; }

 private:
  void write_filter_weights(const void* filter, void* weights) const;
  [[nodiscard]] Band filter_band(i64 index) const;

  const BandAxis& axis_;
  i64 phases_ = 0;
  i64 span_ = 0;
  const Band* stored_ = nullptr;
  Band* made_ = nullptr;
  i64 start_ = -1;
  Bands bands_{};
};

}  // namespace ft::cpu
