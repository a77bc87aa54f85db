// upfirdn2d's families, and what their defaults go by.

#include <algorithm>

#include "kernels/banded/cpu/bands.hpp"
#include "kernels/default_rule.hpp"
#include "operators/upfirdn2d.hpp"

namespace ft {

// Each is defined in the file of its name.
Family upfirdn2d_channels();
Family upfirdn2d_direct();
Family upfirdn2d_tensor_core();
Family upfirdn2d_toeplitz();
Family upfirdn2d_two_stage();
Family upfirdn2d_tiled();
Family upfirdn2d_two_pass();
Family upfirdn2d_large();
Family upfirdn2d_stock();
Family upfirdn2d_cpu_tiled();
Family upfirdn2d_cpu_stock();
Family banded_cpu_channels(std::vector<std::string> operators);
Family banded_cpu_rows(std::vector<std::string> operators);

namespace {

Facts facts_of(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  return {{"up", std::max(op.x.up, op.y.up)},
          {"down", std::max(op.x.down, op.y.down)},
          {"step", static_cast<double>(op.x.down) / static_cast<double>(op.x.up)},
          {"taps_x", op.x.taps},
          {"taps_y", op.y.taps},
          {"bfloat16", problem.dtype() == DType::bfloat16},
          {"separable", op.filter == FilterForm::separable}};
}

// A longer separable filter is cheaper in two passes. So is any, where channels come last.
bool prefer_cpu_tiled(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  return op.filter != FilterForm::separable ||
         (op.x.taps * op.y.taps <= 16 * op.x.up * op.y.up && problem.layout() == Layout::nchw);
}

}  // namespace

// On the CPU, the default is the first that supports the problem and whose condition holds.
std::vector<Family> upfirdn2d_families() {
  static const auto& rule = *new DefaultRule{"upfirdn2d", facts_of};
  return rule.govern({
      upfirdn2d_channels(),
      upfirdn2d_direct(),
      upfirdn2d_tensor_core(),
      upfirdn2d_toeplitz(),
      upfirdn2d_two_stage(),
      upfirdn2d_tiled(),
      upfirdn2d_two_pass(),
      upfirdn2d_large(),
      upfirdn2d_stock(),

      default_if(cpu::prefer_channels, banded_cpu_channels({"upfirdn2d"})),
      default_if(prefer_cpu_tiled, upfirdn2d_cpu_tiled()),
      banded_cpu_rows({"upfirdn2d"}),
      upfirdn2d_cpu_stock(),
  });
}

}  // namespace ft
