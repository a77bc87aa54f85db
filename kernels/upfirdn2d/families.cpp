// upfirdn2d's families, and the rule that picks the default among them.

#include <algorithm>

#include "core/arithmetic.hpp"
#include "kernels/family.hpp"
#include "operators/upfirdn2d.hpp"

namespace ft {

// Each is defined in the file of its name.
Family upfirdn2d_channels();
Family upfirdn2d_direct();
Family upfirdn2d_tensor_core();
Family upfirdn2d_two_stage();
Family upfirdn2d_tiled();
Family upfirdn2d_large();
Family upfirdn2d_stock();
Family upfirdn2d_cpu_tiled();
Family upfirdn2d_cpu_stock();
Family banded_cpu_channels(std::vector<std::string> operators);
Family banded_cpu_rows(std::vector<std::string> operators);

// The registers in which a thread of tensor_core keeps the filter.
int tensor_core_weight_registers(const Problem& problem);

namespace {

// With a long filter, or 16-bit rows that are not aligned, staging saves more than it costs, unless the input
// is too small to hide its latency.
bool prefer_direct(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  if (op.x.up > op.x.down && op.y.up > op.y.down && problem.bytes() < 3 << 20) return true;
  const bool aligned = std::min(problem.input().vector_bytes(3), problem.output().vector_bytes(3)) >= 8;
  return std::max(op.x.taps, op.y.taps) <= 6 && (aligned || size_of(problem.dtype()) > 2);
}

// Where plain multiply-adds would take much longer than the copy, and the matrix is neither mostly zeros nor
// so large that few threads fit.
bool prefer_tensor_core(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  const std::int64_t terms = ceil_div(op.x.taps, op.x.up) * ceil_div(op.y.taps, op.y.up);
  return terms * problem.output().plane_size() >=
             22 * (problem.input().plane_size() + problem.output().plane_size()) &&
         op.x.taps >= 5 && tensor_core_weight_registers(problem) <= 100 && problem.bytes() >= 8 << 20;
}

// A patch that did both axes would spend most of its work on its halo; or, growing, all but small planes gain
// from a first stage on the small tensor.
bool prefer_two_stage(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  if (op.x.down > op.x.up && op.y.down > op.y.up) return op.x.taps >= 12;
  if (op.x.up > op.x.down && op.y.up > op.y.down)
    return op.x.taps > 32 || problem.output().width() >= (op.x.taps > 16 ? 64 : 192);
  return op.x.taps > 16;
}

// Fewer channels leave most of a vector empty.
bool prefer_cpu_channels(const Problem& problem) { return problem.input().channels() >= 8; }

// A longer separable filter is cheaper in two passes.
bool prefer_cpu_tiled(const Problem& problem) {
  const auto& op = problem.as<Upfirdn2d>();
  return op.filter != FilterForm::separable || op.x.taps * op.y.taps <= 16 * op.x.up * op.y.up;
}

}  // namespace

// On each device, the default is the first that supports the problem and whose condition holds.
std::vector<Family> upfirdn2d_families() {
  return {
      upfirdn2d_channels(),
      default_if(prefer_direct, upfirdn2d_direct()),
      default_if(prefer_tensor_core, upfirdn2d_tensor_core()),
      default_if(prefer_two_stage, upfirdn2d_two_stage()),
      upfirdn2d_tiled(),
      upfirdn2d_large(),
      upfirdn2d_stock(),

      default_if(prefer_cpu_channels, banded_cpu_channels({"upfirdn2d"})),
      default_if(prefer_cpu_tiled, upfirdn2d_cpu_tiled()),
      banded_cpu_rows({"upfirdn2d"}),
      upfirdn2d_cpu_stock(),
  };
}

}  // namespace ft
