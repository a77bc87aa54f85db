// What the launch code of bias_act's families shares.
#pragma once

#include "device/recipe.hpp"
#include "kernels/bias_act/element.cuh"
#include "kernels/common/channel_sum.hpp"
#include "operators/bias_act.hpp"

namespace ft {

struct BiasActShape {
  explicit BiasActShape(const Problem& problem);

  // The output in the order of its memory, as [outer, channels, inner].
  [[nodiscard]] ChannelSums around_bias() const;

  JoinedAxes axes{};
  BiasActRules rule;
  DType bias_dtype;
  bool backward, relu, adds_bias, reads_saved, sums_output;
  bool dense;  // whether all the tensors lie alike, with no gaps
};

// The input, the bias, the saved tensor, the output, the bias's gradient and the workspace.
std::vector<Binding> bias_act_bindings();

}  // namespace ft
