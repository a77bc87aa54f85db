#include "kernels/upfirdn2d/gather.hpp"

#include <algorithm>

#include "kernels/common/views.hpp"

namespace ft {
namespace {

GatherPass pass_of(const Upfirdn2d& op, DType filter_type, const Tensor& input, const Tensor& output) {
  const auto axis = [](const FirAxis& a) { return GatherAxis{a.up, a.down, a.before, a.taps}; };
  return {input,
          output,
          {.input = strided_view(input),
           .output = strided_view(output),
           .x = axis(op.x),
           .y = axis(op.y),
           .gain = op.gain,
           .flip = op.flip_filter ? 1 : 0,
           .filter_bytes = op.filter == FilterForm::absent ? 0 : size_of(filter_type)}};
}

}  // namespace

bool GatherPass::needs_wide_index() const {
  const auto reach = [](const GatherAxis& axis, std::int64_t outputs) {
    return outputs * axis.down + std::abs(axis.before) + axis.taps;
  };
  return std::max<std::int64_t>({input.span(), output.span(), output.elements(), input.height(),
                                 input.width(), reach(params.x, output.width()),
                                 reach(params.y, output.height())}) >= 2 * kIntReach;
}

GatherPass whole_pass(const Problem& problem) {
  return pass_of(problem.as<Upfirdn2d>(), filter_dtype(problem), problem.input(), problem.output());
}

Recipe gather_recipe(const Problem& problem, const std::function<Launch(const GatherPass&)>& launch) {
  const auto bound = [&](const GatherPass& pass, Binding input, Binding output) {
    Launch result = launch(pass);
    result.arguments = {input, Binding::input(1), output};
    return result;
  };
  const auto& op = problem.as<Upfirdn2d>();
  if (op.filter != FilterForm::separable)
    return {.launches = {bound(whole_pass(problem), Binding::input(), Binding::output())}};

  // The axis that leaves less between the passes goes first.
  const Tensor& in = problem.input();
  const Tensor& out = problem.output();
  const bool rows_first = static_cast<double>(out.width()) / static_cast<double>(in.width()) <=
                          static_cast<double>(out.height()) / static_cast<double>(in.height());
  Upfirdn2d first = op;
  Upfirdn2d second = op;
  (rows_first ? first.y : first.x) = {};
  (rows_first ? second.x : second.y) = {};
  first.gain = 1;
  const Shape sizes{in.batch(), in.channels(), (rows_first ? in : out).height(),
                    (rows_first ? out : in).width()};
  const Tensor between = Tensor::dense(accumulator(problem.dtype()), sizes, problem.layout());
  return {.launches = {bound(pass_of(first, filter_dtype(problem), in, between), Binding::input(),
                             Binding::workspace()),
                       bound(pass_of(second, filter_dtype(problem), between, out), Binding::workspace(),
                             Binding::output())},
          .workspace_bytes = between.bytes()};
}

}  // namespace ft
