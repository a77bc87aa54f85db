// bias_act and its backward on the CPU, with any strides.
//
// A tile is some lines of the two fastest axes. It is widened into the scratch, beside a bias for each
// element, and one flat loop goes over that. The backward leaves a tile's sum for each of its channels in the
// workspace. No default depends on the threads, so neither do the bits.

#include <algorithm>
#include <numeric>

#include "kernels/bias_act/cpu/loops.hpp"
#include "kernels/bias_act/launch.hpp"
#include "kernels/common/dispatch.hpp"
#include "kernels/cpu/tiles.hpp"
#include "kernels/family.hpp"

namespace ft::cpu {
namespace {

// The positions in bias_act_bindings().
enum : int { kInput, kBias, kSaved, kOutput, kBiasGradient, kPartials };

constexpr int kLineAxis = JoinedAxes::kCount - 2;
constexpr int kLastAxis = JoinedAxes::kCount - 1;

struct BiasActCpuParams {
  const Loops* loops;
  const AllActivationLoops* activations;
  JoinedAxes axes;
  BiasActRules rule;
  Tiling tiling;
  DType bias_dtype;
  bool backward, relu, adds_bias, reads_saved;
  i64 sums_output;

  // The partial sums lie as the tensor does, with one for each tile along an axis that is not the bias's.
  [[nodiscard]] Extent sum_spacing() const {
    return {axes.bias_axis == kLastAxis ? 1 : tiling.tile.x, axes.bias_axis == kLineAxis ? 1 : tiling.tile.y,
            1};
  }
};

template <class Sum>
class BiasActKernel {
 public:
  using Params = BiasActCpuParams;

  BiasActKernel(const Params& p, const KernelArguments& arguments, Scratch& scratch)
      : p_{p}, arguments_{arguments} {
    const i64 count = round_up(p.tiling.tile.x * p.tiling.tile.y, p.loops->lanes);
    for (Sum** values : {&values_, &saved_, &biases_}) {
      *values = reinterpret_cast<Sum*>(scratch.take(count * i64{sizeof(Sum)}));
      std::fill_n(*values, count, 0);
    }
  }

  void run(const Tile& tile, const Tile& /*next*/) {
    const Extent& size = tile.size;
    std::array<i64, JoinedAxes::kCount> at{0, 0, 0, tile.start.y, tile.start.x};
    i64 rest = tile.start.z;
    for (int axis = kLineAxis - 1; axis >= 0; rest /= p_.axes.sizes[axis--])
      at[axis] = rest % p_.axes.sizes[axis];
    const auto lines = [&](int position, int tensor) -> Target {
      const i64* strides = p_.axes.strides[tensor];
      const i64 offset = std::inner_product(at.begin(), at.end(), strides, i64{0});
      return {arguments_.pointer<std::byte>(position) + offset * p_.loops->element_bytes, strides[kLineAxis],
              strides[kLastAxis]};
    };
    const auto load = [&](const Target& from, Sum* to) {
      p_.loops->widen_lines({from.start, from.step, from.stride}, {to, size.x}, size.y, size.x);
    };
    load(lines(kInput, JoinedAxes::kInput), values_);
    if (p_.reads_saved) load(lines(kSaved, JoinedAxes::kSaved), saved_);
    if (p_.adds_bias) spread_bias(p_.axes.bias_axis < 0 ? 0 : at[p_.axes.bias_axis], size.x);

    const ActivationLoops<Sum>& loops = *p_.activations;
    (p_.backward ? loops.backward : loops.forward)(p_.rule, p_.relu, values_, saved_, biases_,
                                                   size.x * size.y);
    p_.loops->narrow_lines({values_, size.x}, lines(kOutput, JoinedAxes::kOutput), size.y, size.x);
    if (p_.sums_output != 0) store_sums(tile);
  }

 private:
  void spread_bias(i64 first, i64 width) {
    if (std::exchange(spread_for_, {first, width}) == std::pair{first, width}) return;
    const i64 axis = p_.axes.bias_axis;
    with_element(p_.bias_dtype, [&]<class T>(T) {
      const T* bias = arguments_.pointer<const T>(kBias) + first;
      const auto as_sum = [](T value) { return static_cast<Sum>(widen(value)); };
      const i64 lines = std::min(p_.tiling.tile.y, p_.tiling.whole.y - (axis == kLineAxis ? first : 0));
      for (i64 line = 0; line < lines; ++line) {
        if (axis == kLastAxis) {
          std::transform(bias, bias + width, biases_ + line * width, as_sum);
        } else {
          std::fill_n(biases_ + line * width, width, as_sum(bias[axis == kLineAxis ? line : 0]));
        }
      }
    });
  }

  void store_sums(const Tile& tile) const {
    const Extent spacing = p_.sum_spacing();
    const i64 across = ceil_div(p_.tiling.whole.x, spacing.x);
    Sum* sums = arguments_.pointer<Sum>(kPartials) +
                (tile.start.z * ceil_div(p_.tiling.whole.y, spacing.y) + tile.start.y / spacing.y) * across +
                tile.start.x / spacing.x;
    const ActivationLoops<Sum>& loops = *p_.activations;
    const i64 width = tile.size.x;
    if (p_.axes.bias_axis == kLineAxis) {
      for (i64 line = 0; line < tile.size.y; ++line)
        sums[line * across] = loops.total(values_ + line * width, width);
    } else if (p_.axes.bias_axis != kLastAxis) {
      *sums = loops.total(values_, width * tile.size.y);
    } else {
      // By halves, which keeps the error of a long sum small.
      for (i64 lines = tile.size.y; lines > 1; lines -= lines / 2) {
        const Sum* upper = values_ + (lines - lines / 2) * width;
        for (i64 i = 0; i < lines / 2 * width; ++i) values_[i] += upper[i];
      }
      std::copy_n(values_, width, sums);
    }
  }

  const Params& p_;
  const KernelArguments& arguments_;
  Sum* values_;
  Sum* saved_;  // zeros where there is none, as are the biases
  Sum* biases_;
  std::pair<i64, i64> spread_for_{-1, 0};
};

Space space(const Problem& problem, const DeviceInfo& /*device*/) {
  NearbySpace nearby;
  nearby.axis("tile_elements", {1024, 2048, 4096, 8192}, 2048);
  return std::move(nearby).finish(static_cast<double>(problem.bytes()));
}

Recipe lower(const Problem& problem, const Parameters& v, const DeviceInfo& device) {
  const BiasActShape s{problem};
  const i64* sizes = s.axes.sizes;
  const i64 elements = v.at("tile_elements");
  // Lines along the bias are short, so that a tile has several to add up.
  const i64 width = std::clamp<i64>(sizes[kLastAxis], 1,
                                    s.sums_output && s.axes.bias_axis == kLastAxis ? elements / 8 : elements);
  const Extent whole{sizes[kLastAxis], sizes[kLineAxis], sizes[0] * sizes[1] * sizes[2]};
  const Extent tile{width, std::clamp<i64>(whole.y, 1, elements / width), 1};
  const BiasActCpuParams params{&loops_for(problem.dtype(), device.identity),
                                &activation_loops_for(device.identity),
                                s.axes,
                                s.rule,
                                Tiling::of(whole, tile, static_cast<double>(problem.bytes()), v),
                                s.bias_dtype,
                                s.backward,
                                s.relu,
                                s.adds_bias,
                                s.reads_saved,
                                s.sums_output ? 1 : 0};
  Recipe recipe{.launches = problem.dtype() == DType::float64
                                ? launches_of<BiasActKernel<double>>(problem, params, bias_act_bindings())
                                : launches_of<BiasActKernel<float>>(problem, params, bias_act_bindings())};
  if (!s.sums_output) return recipe;
  BiasActShape partial = s;
  partial.axes.sizes[kLastAxis] = ceil_div(whole.x, params.sum_spacing().x);
  partial.axes.sizes[kLineAxis] = ceil_div(whole.y, params.sum_spacing().y);
  recipe.launches.push_back(cpu_channel_sum(problem, partial.around_bias()));
  recipe.workspace_bytes = partial.around_bias().count() * params.loops->sum_bytes;
  return recipe;
}

}  // namespace
}  // namespace ft::cpu

namespace ft {

Family bias_act_cpu_tiled() {
  return {.name = "tiled",
          .operators = {"bias_act", "bias_act_backward"},
          .device = DeviceKind::cpu,
          .sources = {"kernels/bias_act/cpu/tiled.cpp"},
          .space = cpu::space,
          .lower = cpu::lower};
}

}  // namespace ft
