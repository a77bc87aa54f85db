// upfirdn2d on the CPU in the plainest way, as a baseline: threads over planes, one output at a time.
// It takes any problem.

#include "kernels/common/dispatch.hpp"
#include "kernels/family.hpp"
#include "kernels/upfirdn2d/gather.hpp"

namespace ft {
namespace {

template <class In, class Out>
void filter_plane(const KernelArguments& arguments, std::int64_t plane) {
  const auto& p = arguments.params<GatherParams>();
  const In* input = arguments.pointer<const In>(0) + p.input.plane_offset(plane);
  const void* filter = arguments.pointer<const void>(1);
  Out* output = arguments.pointer<Out>(2) + p.output.plane_offset(plane);
  for (i64 y = 0; y < p.output.sizes[2]; ++y) {
    const Window<i64> rows{p.y, p.input.sizes[2], y};
    for (i64 x = 0; x < p.output.sizes[3]; ++x) {
      output[y * p.output.strides[2] + x * p.output.strides[3]] =
          narrow<Out>(gather(p, input, filter, rows, {p.x, p.input.sizes[3], x}));
    }
  }
}

Recipe lower(const Problem& problem, const Parameters& /*values*/, const DeviceInfo& /*device*/) {
  return gather_recipe(problem, [&](const GatherPass& pass) {
    const auto task = with_element(problem.dtype(), [&]<class T>(T) {
      if (pass.input.dtype != problem.dtype()) return &filter_plane<Accumulator<T>, T>;
      return pass.output.dtype == problem.dtype() ? &filter_plane<T, T> : &filter_plane<T, Accumulator<T>>;
    });
    return Launch{.call = CpuCall{task, pass.output.planes()}, .parameters = bytes_of(pass.params)};
  });
}

}  // namespace

Family upfirdn2d_cpu_stock() {
  return {.name = "stock",
          .operators = {"upfirdn2d"},
          .device = DeviceKind::cpu,
          .sources = {"kernels/upfirdn2d/cpu/stock.cpp"},
          .stock = true,
          .space = [](const Problem&, const DeviceInfo&) { return Space{}; },
          .lower = lower};
}

}  // namespace ft
