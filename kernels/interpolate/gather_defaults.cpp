#include "kernels/interpolate/gather_defaults.hpp"

#include <algorithm>
#include <initializer_list>

#include "kernels/common/patch_grid.hpp"

namespace ft {
namespace {

// `least`, doubled for each of `limits` that `value` reaches.
int doubled(int least, double value, std::initializer_list<double> limits) {
  return least << std::ranges::count_if(limits, [&](double limit) { return value >= limit; });
}

std::int64_t outputs_per_processor(const Problem& problem, const DeviceInfo& device) {
  return problem.output.elements() / device.processors;
}

}  // namespace

GatherWishes gather_patch_wishes(const Problem& problem, const DeviceInfo& device) {
  const AxisRule x{problem, Side::x};
  const bool grows = problem.output.elements() >= problem.input.elements();
  const bool short_bands = gather_window(problem) <= 16;
  // A small problem needs all the threads that it can get.
  const std::int64_t share = outputs_per_processor(problem, device);
  const bool small = share < 16384;
  if (problem.layout() == Layout::nhwc) {
    const int down = small || short_bands ? 2 : 4;
    return {.across = (short_bands || small) && !grows && most_channel_lanes(problem) > 1 ? 1 : 2,
            .down = share < 2048 && !grows ? 1 : down,
            .minor = std::min(most_channel_lanes(problem), small ? 8 / size_of(problem.dtype()) : 8)};
  }
  const int across = grows ? std::max(vector_length(problem.output, 3, 4), 2) : x.step >= 3 ? 1 : 2;
  // Where the ratios change, each further rule would be more kernels.
  const bool plain = small && has_chance_ratios(problem);
  const bool cubic_growth = grows && gather_window(problem) >= 16 && share >= 2048 && !plain;
  const int down = (small && !cubic_growth) || (short_bands && !grows) ? 2 : 4;
  return {.across = across,
          .down = AxisRule{problem, Side::y}.step < (plain ? 0.25 : 0.35) ? 2 * down : down,
          .minor = unless_sparse(problem, Side::x, doubled(1, x.step * across, {2.5, 6}))};
}

GatherWishes gather_long_wishes(const Problem& problem, const DeviceInfo& device) {
  const auto band_x = static_cast<double>(AxisRule{problem, Side::x}.reach(1));
  const auto band_y = static_cast<double>(AxisRule{problem, Side::y}.reach(1));
  GatherWishes wishes{.across = 2, .down = problem.output.height() >= 8 ? 4 : 2, .minor = 4};
  if (problem.layout() == Layout::nchw) {
    if (band_x >= 16) wishes.lanes_x = band_x < 64 ? 8 : 32;
    if (band_y >= 4) wishes.lanes_y = band_y < 16 ? 4 : 8;
    return wishes;
  }
  wishes.minor = std::min(most_channel_lanes(problem), 8 / size_of(problem.dtype()));
  wishes.lanes_x = doubled(1, band_x, {8, 48});
  if (band_y >= 4) wishes.lanes_y = doubled(4, band_y, {24, problem.bytes() < 8 << 20 ? 96.0 : 64.0});

  // The fewer the outputs, the more threads each gets.
  const std::int64_t share = outputs_per_processor(problem, device);
  const auto threads = [&] {
    return share * wishes.lanes_x * wishes.lanes_y / wishes.minor / wishes.across / wishes.down;
  };
  if (threads() < 200) wishes.down = 2;
  if (threads() < 768 && band_x >= 24) wishes.lanes_x = 4;
  if (threads() < 200) wishes.across = 1;
  if (share < 64) wishes.across = wishes.down = 1;
  return wishes;
}

std::int64_t gather_window(const Problem& problem) {
  return AxisRule{problem, Side::x}.reach(1) * AxisRule{problem, Side::y}.reach(1);
}

int unless_sparse(const Problem& problem, Side side, int wish) {
  const AxisRule rule{problem, side};
  return rule.step > 1.5 * static_cast<double>(rule.reach(1)) ? 1 : wish;
}

bool has_chance_ratios(const Problem& problem) {
  const auto whole = [&](Side side) {
    const AxisRule rule{problem, side};
    return std::max(rule.inputs, rule.outputs) % std::min(rule.inputs, rule.outputs) == 0;
  };
  return !problem.as<Interpolate>().scale_factor && !(whole(Side::x) && whole(Side::y));
}

}  // namespace ft
