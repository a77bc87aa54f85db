// A bicubic backward in PyTorch's way on the CPU, as a baseline: threads over planes, each scattering into
// one float32 plane.

#include "kernels/common/dispatch.hpp"
#include "kernels/common/views.hpp"
#include "kernels/family.hpp"
#include "kernels/interpolate/bands.hpp"
#include "kernels/interpolate/scatter.hpp"

namespace ft {
namespace {

template <class Visit>
void each_pixel(const StridedView& view, Visit visit) {
  for (int y = 0; y < view.sizes[2]; ++y) {
    for (int x = 0; x < view.sizes[3]; ++x) visit(y, x, view.offset<i64>(0, 0, y, x));
  }
}

template <class T>
void scatter_plane(const KernelArguments& arguments, std::int64_t plane) {
  using Sum = Accumulator<T>;
  const auto& p = arguments.params<ScatterParams>();
  const T* input = arguments.pointer<const T>(0) + p.input.plane_offset(plane);
  const Sum* weights = arguments.pointer<const Sum>(1);
  Sum* sums = arguments.pointer<Sum>(2) + p.sums.plane_offset(plane);
  each_pixel(p.sums, [&](int, int, i64 offset) { sums[offset] = 0; });
  each_pixel(p.input, [&](int y, int x, i64 offset) {
    p.scatter(weights, y, x, widen(input[offset]), [&](i64 place, Sum share) { sums[place] += share; });
  });
}

template <class T>
void round_plane(const KernelArguments& arguments, std::int64_t plane) {
  const auto& p = arguments.params<ConvertParams>();
  const auto* sums = arguments.pointer<const Accumulator<T>>(0) + p.input.plane_offset(plane);
  T* output = arguments.pointer<T>(1) + p.output.plane_offset(plane);
  each_pixel(p.output, [&](int y, int x, i64 offset) {
    output[offset] = narrow<T>(sums[p.input.offset<i64>(0, 0, y, x)]);
  });
}

Recipe lower(const Problem& problem, const Parameters& /*values*/, const DeviceInfo& /*device*/) {
  Scattering s{problem, accumulator(problem.dtype())};
  with_element(problem.dtype(), [&]<class T>(T) {
    s.recipe.launches.push_back({.call = CpuCall{scatter_plane<T>, problem.input().planes()},
                                 .arguments = {Binding::input(), Binding::constants(), s.place},
                                 .parameters = bytes_of(s.params)});
    if (s.place == Binding::output()) return;
    s.recipe.launches.push_back(
        {.call = CpuCall{round_plane<T>, problem.input().planes()},
         .arguments = {Binding::workspace(), Binding::output()},
         .parameters = bytes_of(ConvertParams{s.params.sums, strided_view(problem.output()), {}})});
  });
  return std::move(s.recipe);
}

}  // namespace

Family interpolate_cpu_stock() {
  return {.name = "stock",
          .operators = {"interpolate_backward"},
          .device = DeviceKind::cpu,
          .sources = {"kernels/interpolate/cpu/stock.cpp"},
          .stock = true,
          .why_unsupported = why_not_bicubic,
          .space = [](const Problem&, const DeviceInfo&) { return Space{}; },
          .lower = lower};
}

}  // namespace ft
