// The families of interpolate and its backward, and what their defaults go by.

#include <algorithm>

#include "kernels/banded/cpu/bands.hpp"
#include "kernels/default_rule.hpp"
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
Family interpolate_two_pass();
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

// Single images come in all sizes, and each new kernel costs a compile. Below this size, the best kernel
// would save less than a call costs the host.
bool wants_few_kernels(const Problem& problem) {
  return problem.input().planes() <= 4 && problem.bytes() < 8 << 20 && has_irregular_ratios(problem);
}

Facts facts_of(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const AxisRule y{problem, Side::y};
  return {{"backward", x.op.backward},
          {"taps", x.op.taps()},
          {"antialias", x.op.antialias},
          {"step_x", x.step},
          {"step_y", y.step},
          {"step_z", AxisRule{problem, Side::z}.step},
          {"band_x", x.reach(1)},
          {"band_y", y.reach(1)},
          {"window", gather_window(problem)},
          {"rank", problem.shape().rank()},
          {"irregular", has_irregular_ratios(problem)},
          {kFewKernels, wants_few_kernels(problem)}};
}

// A march needs other kernels for each ratio.
bool prefer_march(const Problem& problem) { return !wants_few_kernels(problem); }

// So does this, where it would take short bands from gather_patch.
bool prefer_gather_long(const Problem& problem) {
  return !wants_few_kernels(problem) || gather_window(problem) > 100;
}

// Larger pictures that grow keep to the march, which is nearly always the faster there, and so need one set
// of kernels for all sizes.
bool prefer_gather_patch(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  const bool grows = x.step < 1 && AxisRule{problem, Side::y}.step < 1;
  return !grows || x.op.taps() < 2 || problem.input().channels() > 4 || problem.bytes() < 8 << 20 ||
         !has_irregular_ratios(problem);
}

// Such pixels fill a vector by themselves.
bool has_wide_pixels(const Problem& problem) {
  return problem.input().strides[1] == 1 && problem.input().channels() >= 8;
}

constexpr double kAboutTwo = 1.9;  // a size that was rounded up just misses its ratio

// For each sample of the forward's input that has a weight, how many there are.
double spacing(const Problem& problem, Side side) {
  const AxisRule rule{problem, side};
  return rule.op.antialias || rule.op.mode == Mode::area ? 1 : std::max(rule.scale / rule.op.taps(), 1.0);
}

// The vector families take whole rows, and along a row they fill their lanes with several.
bool prefer_cpu_direct(const Problem& problem) {
  if (has_wide_pixels(problem)) return false;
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

// Where columns seldom share an input, or few rows have one. It converts 16-bit values one at a time.
bool prefer_cpu_scatter(const Problem& problem) {
  const AxisRule x{problem, Side::x};
  if (x.op.antialias || x.op.mode == Mode::area || x.is_identity()) return false;
  const double rows = spacing(problem, Side::y) * spacing(problem, Side::z);
  if (x.op.is_nearest() || rows >= 4) return true;
  return x.scale >= x.op.taps() &&
         (spacing(problem, Side::x) * rows >= kAboutTwo || prefer_cpu_direct(problem) ||
          (has_wide_pixels(problem) && size_of(problem.dtype()) > 2));
}

}  // namespace

// On the CPU, the default is the first that supports the problem and whose condition holds.
std::vector<Family> interpolate_families() {
  const std::vector<std::string> operators{"interpolate", "interpolate_backward"};
  static const auto& rule = *new DefaultRule{"interpolate", facts_of};
  return rule.govern({
      on_images(interpolate_nearest()),
      on_images(interpolate_gather_two_stage()),
      on_images(interpolate_march_two_stage()),
      on_images(default_if(prefer_march, interpolate_march())),
      on_images(default_if(prefer_gather_patch, interpolate_gather_patch())),
      on_images(default_if(prefer_gather_long, interpolate_gather_long())),
      on_images(interpolate_two_pass()),
      interpolate_nearest_volume(),
      interpolate_volume(),
      on_images(interpolate_atomic_float32()),
      on_images(interpolate_stock()),

      default_if(prefer_cpu_scatter, interpolate_cpu_scatter()),
      default_if(prefer_cpu_direct, interpolate_cpu_direct()),
      on_images(default_if(cpu::prefer_channels, banded_cpu_channels(operators))),
      on_images(banded_cpu_rows(operators)),
      interpolate_cpu_nearest(),
      on_images(interpolate_cpu_gather_long()),
      interpolate_cpu_volume(),
      on_images(interpolate_cpu_stock()),
  });
}

}  // namespace ft
