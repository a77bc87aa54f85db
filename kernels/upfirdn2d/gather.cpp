#include "kernels/upfirdn2d/gather.hpp"

#include <algorithm>

#include "kernels/common/views.hpp"

namespace ft {
namespace {

GatherPass pass_of(const Upfirdn2d& op, const Tensor& input, const Tensor& output) {
  const auto axis = [](const FirAxis& a) { return GatherAxis{a.up, a.down, a.before, a.taps}; };
  return {input,
          output,
          {.input = strided_view(input),
           .output = strided_view(output),
           .x = axis(op.x),
           .y = axis(op.y),
           .gain = op.gain,
           .flip = op.flip_filter ? 1 : 0,
           .filter_bytes = op.filter == FilterForm::absent ? 0 : size_of(op.filter_dtype)}};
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
  return pass_of(problem.as<Upfirdn2d>(), problem.input, problem.output);
}

Recipe gather_recipe(const Problem& problem, const std::function<Launch(const GatherPass&)>& launch) {
  const auto wired = [&](const GatherPass& pass, Operand source, Operand target) {
    Launch result = launch(pass);
    result.source = source;
    result.weights = Operand::filter;
    result.target = target;
    return result;
  };
  const auto& op = problem.as<Upfirdn2d>();
  if (op.filter != FilterForm::separable)
    return {.launches = {wired(whole_pass(problem), Operand::input, Operand::output)}};

  // The axis that leaves less between the passes goes first.
  const Tensor& in = problem.input;
  const Tensor& out = problem.output;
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
  return {.launches = {wired(pass_of(first, in, between), Operand::input, Operand::workspace),
                       wired(pass_of(second, between, out), Operand::workspace, Operand::output)},
          .workspace_bytes = between.bytes()};
}

}  // namespace ft
