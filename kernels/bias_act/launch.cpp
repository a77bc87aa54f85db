#include "kernels/bias_act/launch.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "kernels/common/dispatch.hpp"

namespace ft {
namespace {

JoinedAxes joined(const std::array<const Tensor*, 3>& tensors, int bias_axis) {
  const Tensor& output = *tensors[JoinedAxes::kOutput];
  Shape order = axis_order(output.rank(), Layout::nchw);
  std::ranges::stable_sort(
      order, {}, [&](std::int64_t axis) { return std::abs(output.strides[static_cast<int>(axis)]); });
  JoinedAxes axes{.sizes = {1, 1, 1, 1, 1}, .bias_axis = -1};
  int place = JoinedAxes::kCount;
  for (int i = 0; i < order.rank(); ++i) {
    const auto axis = static_cast<int>(order[i]);
    if (output.sizes[axis] == 1) continue;
    bool joins = place < JoinedAxes::kCount && axis != bias_axis && place != axes.bias_axis;
    for (int t = 0; t < 3 && joins; ++t)
      joins = tensors[t]->strides[axis] == axes.strides[t][place] * axes.sizes[place];
    if (!joins) --place;
    for (int t = 0; t < 3 && !joins; ++t) axes.strides[t][place] = tensors[t]->strides[axis];
    if (axis == bias_axis) axes.bias_axis = place;
    axes.sizes[place] *= output.sizes[axis];
  }
  return axes;
}

template <class Sum>
BiasActRule<Sum> rule_of(const Problem& problem) {
  const auto& op = problem.as<BiasAct>();
  const auto gain = static_cast<Sum>(op.gain());
  const auto sloped = static_cast<Sum>(op.gain() * op.slope());
  const auto clamp = static_cast<Sum>(op.clamp.value_or(std::numeric_limits<double>::quiet_NaN()));
  if (!op.saved_output) return {gain, sloped, clamp, 1, std::abs(gain), -std::abs(sloped)};
  const Sum stored = with_element(problem.dtype(), [&]<class T>(T) {
    return static_cast<Sum>(widen(narrow<T>(static_cast<Accumulator<T>>(clamp))));
  });
  return {gain, sloped, stored, std::copysign(Sum{1}, gain), 1, -1};
}

}  // namespace

BiasActShape::BiasActShape(const Problem& problem) : rule{rule_of<double>(problem), rule_of<float>(problem)} {
  const auto& op = problem.as<BiasAct>();
  backward = op.backward;
  relu = op.act == Activation::relu;
  adds_bias = problem.operands()[BiasAct::kBias].has_value();
  reads_saved = op.backward && op.has_branches();
  sums_output = op.backward && op.bias;
  bias_dtype = adds_bias ? problem.input(BiasAct::kBias).dtype : problem.dtype();
  axes = joined(
      {&problem.input(), &problem.input(reads_saved ? BiasAct::kSaved : BiasAct::kInput), &problem.output()},
      op.bias ? op.axis(problem.shape().rank()) : -1);
  dense = true;
  i64 stride = 1;
  for (int axis = JoinedAxes::kCount - 1; axis >= 0; stride *= axes.sizes[axis--]) {
    for (const auto& strides : axes.strides)
      dense = dense && (axes.sizes[axis] == 1 || strides[axis] == stride);
  }
}

ChannelSums BiasActShape::around_bias() const {
  ChannelSums shape{1, 1, 1};
  for (int axis = 0; axis < JoinedAxes::kCount; ++axis)
    (axis < axes.bias_axis    ? shape.outer
     : axis == axes.bias_axis ? shape.channels
                              : shape.inner) *= axes.sizes[axis];
  return shape;
}

std::vector<Binding> bias_act_bindings() {
  return {Binding::input(),
          Binding::input(BiasAct::kBias),
          Binding::input(BiasAct::kSaved),
          Binding::output(),
          Binding::output(1),
          Binding::workspace()};
}

}  // namespace ft
