#include "kernels/interpolate/scatter.hpp"

#include "kernels/common/views.hpp"
#include "kernels/interpolate/bands.hpp"

namespace ft {

Scattering::Scattering(const Problem& problem, DType sum_type)
    : sums{sum_type == problem.dtype() ? problem.output()
                                       : Tensor::dense(sum_type, problem.output().sizes, problem.layout())},
      place{sum_type == problem.dtype() ? Binding::output() : Binding::workspace()},
      params{.input = strided_view(problem.input()), .sums = strided_view(sums)},
      recipe{.workspace_bytes = place == Binding::workspace() ? sums.bytes() : 0} {
  Interpolate op = problem.as<Interpolate>();
  op.backward = false;
  const Problem forward = Problem::dense(op, problem.dtype(), problem.shape(), problem.layout());
  params.x = BandBuilder{{forward, Side::x}, 1}.write(problem.dtype(), 1, false, recipe.constants);
  params.y = BandBuilder{{forward, Side::y}, 1}.write(problem.dtype(), 1, false, recipe.constants);
}

}  // namespace ft
