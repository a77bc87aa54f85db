// The families of filtered_lrelu and its derivatives.

#include "kernels/default_rule.hpp"
#include "operators/filtered_lrelu.hpp"

namespace ft {

// Each is defined in the file of its name.
Family filtered_lrelu_tensor_core();
Family filtered_lrelu_tiled();
Family filtered_lrelu_march();
Family filtered_lrelu_direct();
Family filtered_lrelu_cpu_tiled();

namespace {

Facts facts_of(const Problem& problem) {
  const auto& op = problem.as<FilteredLrelu>();
  return {{"backward", op.backward()},
          {"state", op.state || !op.forward()},
          {"up", op.up},
          {"down", op.down},
          {"separable", op.up_filter.size() < 2 && op.down_filter.size() < 2}};
}

}  // namespace

std::vector<Family> filtered_lrelu_families() {
  static const auto& rule = *new DefaultRule{"filtered_lrelu", facts_of};
  return rule.govern({filtered_lrelu_tensor_core(), filtered_lrelu_march(), filtered_lrelu_tiled(),
                      filtered_lrelu_direct(), filtered_lrelu_cpu_tiled()});
}

}  // namespace ft
