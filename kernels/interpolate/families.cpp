// The families of interpolate and its backward, and the rule that picks the default among them.

#include <algorithm>

#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/interpolate/images.hpp"
#include "kernels/interpolate/matrix.hpp"

namespace ft {

// Each is defined in the file of its name; atomic_float32, a variant of stock, in stock.cpp.
Family interpolate_nearest();
Family interpolate_gather_two_stage();
Family interpolate_march_two_stage();
Family interpolate_march();
Family interpolate_gather_patch();
Family interpolate_gather_long();
Family interpolate_atomic_float32();
Family interpolate_stock();
Family interpolate_nearest_volume();
Family interpolate_volume();
Family interpolate_cpu_nearest();
Family interpolate_cpu_volume();
Family interpolate_cpu_scatter();
Family interpolate_cpu_direct();
Family interpolate_cpu_gather_long();
Family interpolate_cpu_stock();
Family banded_cpu_channels(std::vector<std::string> operators);
Family banded_cpu_rows(std::vector<std::string> operators);

namespace {

// Its threads share the work out further than a march's. That pays in small problems, and over very long
// bands if each load is 16 bytes.
bool prefer_gather_two_stage(const Problem& problem) {
  const AxisRule y{problem, Side::y};
  const int vector = problem.input().vector_bytes(3);
  if (y.step < 3 || y.reach(1) <= 12) return false;
  if (y.step <= 12) return vector >= 4 && problem.bytes() < 16 << 20;
  return vector == 16 || y.step > 48 || problem.bytes() < 16 << 20;
}

// Where a patch's bands overlap so much that a plain march loads each input several times. Large
// channels-last tensors have threads enough to hide that.
bool prefer_march_two_stage(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const AxisRule y{problem, Side::y};
  const bool planar = problem.layout() == Layout::nchw;
  if (y.step < 3 || y.reach(1) <= 4 || problem.bytes() < (planar ? 1 : 3) << 20) return false;
  // With few channels, its threads still load adjacent elements, as in planar rows.
  const bool flat = most_channel_lanes(problem) == 1;
  // With more, a long band makes a tile mostly halo, and sooner where a row takes several tiles.
  const bool whole_rows = x.inputs <= 72;
  const std::int64_t band = std::max(x.reach(1), y.reach(1));
  if (!flat && band > (whole_rows ? 48 : 32)) return false;
  if (band > (planar ? 8 : 20)) return true;
  // A plain march would load such rows a lone 16-bit element at a time, and far apart.
  if (planar && problem.input().vector_bytes(3) == 2 && problem.bytes() >= 16 << 20) return true;
  return (y.op.taps() >= 4 || y.reach(1) >= 12) && (flat || problem.bytes() < (whole_rows ? 32 : 24) << 20);
}

// Shrinking, where so few outputs share an input that a patch costs no more.
bool shares_little(const Problem& problem) {
  const AxisRule y{problem, Side::y};
  if (y.step < 1 || (y.is_identity() && AxisRule{problem, Side::x}.step < 1)) return false;
  if (!y.op.backward && !y.op.antialias && y.op.mode != Mode::area)
    return static_cast<double>(y.reach(1)) <= 1.5 * y.step;
  const bool cheap_loads = problem.layout() == Layout::nhwc ||
                           (problem.input().vector_bytes(3) == 16 && problem.bytes() < 16 << 20);
  return y.op.taps() <= 2 && y.reach(1) <= 8 && cheap_loads;
}

// A march takes a few microseconds to get going, and narrow rows leave its warps ragged.
bool prefer_march(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const std::int64_t band = AxisRule{problem, Side::y}.reach(1);
  const bool planar = problem.layout() == Layout::nchw;
  if (x.op.is_nearest() || x.step == 1 || shares_little(problem)) return false;
  if (planar && band <= 4 && problem.output().width() < 24) return false;
  const bool light = size_of(problem.dtype()) > 2 && !x.op.antialias && (planar || band < 8);
  return problem.bytes() >= (light ? 6 : 3) << 20;
}

// Channels-last threads gain from sharing a sum at shorter bands, since each still loads whole vectors.
bool prefer_gather_patch(const Problem& problem) {
  return problem.layout() == Layout::nchw || gather_window(problem) <= 100;
}

// Fewer channels leave most of a vector empty.
bool prefer_cpu_channels(const Problem& problem) { return problem.input().channels() >= 8; }

constexpr double kAboutTwo = 1.9;  // a size that was rounded up just misses its ratio

// For each sample of the forward's input that has a weight, how many there are.
double spacing(const Problem& problem, Side side) {
  const AxisRule rule{problem, side};
  return rule.op.antialias || rule.op.mode == Mode::area ? 1 : std::max(rule.scale / rule.op.taps(), 1.0);
}

// The vector families take whole rows, and along a row they fill their lanes with several.
bool prefer_cpu_direct(const Problem& problem) {
  if (problem.input().strides[1] == 1 && prefer_cpu_channels(problem)) return false;
  const AxisRule x{problem, Side::x};
  if (x.is_identity()) return false;
  const std::int64_t rows =
      std::max(problem.input().elements() / x.inputs, problem.output().elements() / x.outputs) /
      (problem.layout() == Layout::nhwc ? problem.input().channels() : 1);
  if (rows == 1 || (rows < (x.step > 1 ? 32 : 4) && x.reach(1) <= 2)) return true;
  if (x.op.backward) return false;
  // Where the height grows, it reads each row again for every output row.
  const double sparsity = spacing(problem, Side::x) *
                          (problem.shape().rank() == 5 ? spacing(problem, Side::y) : 1) *
                          std::min(AxisRule{problem, Side::y}.step, 1.0);
  // It has a loop of its own for two taps, but converts 16-bit values one at a time.
  return sparsity >=
         (x.op.taps() == 2 && size_of(problem.dtype()) > 2 && AxisRule{problem, Side::y}.is_sparse()
              ? kAboutTwo
              : 3);
}

// Where columns seldom share an input, or few rows have one.
bool prefer_cpu_scatter(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  if (x.op.antialias || x.op.mode == Mode::area || x.is_identity()) return false;
  const double rows = spacing(problem, Side::y) * spacing(problem, Side::z);
  if (x.op.is_nearest() || rows >= 4) return true;
  return x.scale >= x.op.taps() &&
         (spacing(problem, Side::x) * rows >= kAboutTwo || prefer_cpu_direct(problem));
}

}  // namespace

// On each device, the default is the first that supports the problem and whose condition holds.
std::vector<Family> interpolate_families() {
  const std::vector<std::string> operators{"interpolate", "interpolate_backward"};
  return {
      on_images(interpolate_nearest()),
      on_images(default_if(prefer_gather_two_stage, interpolate_gather_two_stage())),
      on_images(default_if(prefer_march_two_stage, interpolate_march_two_stage())),
      on_images(default_if(prefer_march, interpolate_march())),
      on_images(default_if(prefer_gather_patch, interpolate_gather_patch())),
      on_images(interpolate_gather_long()),
      interpolate_nearest_volume(),
      interpolate_volume(),
      on_images(interpolate_atomic_float32()),
      on_images(interpolate_stock()),

      default_if(prefer_cpu_scatter, interpolate_cpu_scatter()),
      default_if(prefer_cpu_direct, interpolate_cpu_direct()),
      on_images(default_if(prefer_cpu_channels, banded_cpu_channels(operators))),
      on_images(banded_cpu_rows(operators)),
      interpolate_cpu_nearest(),
      on_images(interpolate_cpu_gather_long()),
      interpolate_cpu_volume(),
      on_images(interpolate_cpu_stock()),
  };
}

}  // namespace ft
