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
  const auto& p = *static_cast<const ScatterParams*>(arguments.parameters);
  const T* input = static_cast<const T*>(arguments.source) + p.input.plane_offset(plane);
  Sum* sums = static_cast<Sum*>(arguments.target) + p.sums.plane_offset(plane);
  each_pixel(p.sums, [&](int, int, i64 offset) { sums[offset] = 0; });
  each_pixel(p.input, [&](int y, int x, i64 offset) {
    p.scatter(arguments.weights, y, x, widen(input[offset]),
              [&](i64 place, Sum share) { sums[place] += share; });
  });
}

template <class T>
void round_plane(const KernelArguments& arguments, std::int64_t plane) {
  const auto& p = *static_cast<const ConvertParams*>(arguments.parameters);
  const auto* sums = static_cast<const Accumulator<T>*>(arguments.source) + p.input.plane_offset(plane);
  T* output = static_cast<T*>(arguments.target) + p.output.plane_offset(plane);
  each_pixel(p.output, [&](int y, int x, i64 offset) {
    output[offset] = narrow<T>(sums[p.input.offset<i64>(0, 0, y, x)]);
  });
}

Recipe lower(const Problem& problem, const Parameters& /*values*/, const DeviceInfo& /*device*/) {
  Scattering s{problem, accumulator(problem.dtype())};
  with_element(problem.dtype(), [&]<class T>(T) {
    s.recipe.launches.push_back({.call = CpuCall{scatter_plane<T>, problem.input.planes()},
                                 .parameters = bytes_of(s.params),
                                 .weights = Operand::constants,
                                 .target = s.place});
    if (s.place == Operand::output) return;
    s.recipe.launches.push_back(
        {.call = CpuCall{round_plane<T>, problem.input.planes()},
         .parameters = bytes_of(ConvertParams{s.params.sums, strided_view(problem.output), {}}),
         .source = Operand::workspace});
  });
  return std::move(s.recipe);
}

}  // namespace

Family resize_cpu_stock() {
  return {.name = "stock",
          .device = DeviceKind::cpu,
          .sources = {"kernels/interpolate/cpu/stock.cpp"},
          .stock = true,
          .serves = is_bicubic_backward,
          .space = [](const Problem&, const DeviceInfo&) { return Space{}; },
          .lower = lower};
}

}  // namespace ft
