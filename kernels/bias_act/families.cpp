// The families of bias_act and its backward.

#include "kernels/default_rule.hpp"
#include "operators/bias_act.hpp"

namespace ft {

// Each is defined in the file of its name.
Family bias_act_direct();
Family bias_act_cpu_tiled();

namespace {

Facts facts_of(const Problem& problem) {
  const auto& op = problem.as<BiasAct>();
  return {{"backward", op.backward}, {"bias", op.bias}, {"rank", problem.shape().rank()}};
}

}  // namespace

std::vector<Family> bias_act_families() {
  static const auto& rule = *new DefaultRule{"bias_act", facts_of};
  return rule.govern({bias_act_direct(), bias_act_cpu_tiled()});
}

}  // namespace ft
