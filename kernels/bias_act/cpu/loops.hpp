// The inner loops of bias_act on the CPU, built for each instruction set.
#pragma once

#include "core/config.hpp"
#include "kernels/bias_act/element.cuh"

namespace ft::cpu {

template <class Sum>
struct ActivationLoops {
  // As BiasActRule's functions, in place on `values`. They run on to the end of a vector.
  using Loop = void (*)(const BiasActRule<Sum>& rule, bool relu, Sum* values, const Sum* saved,
                        const Sum* biases, i64 count);
  Loop forward;
  Loop backward;
  Sum (*total)(const Sum* values, i64 count);
};

struct AllActivationLoops : ActivationLoops<float>, ActivationLoops<double> {};

const AllActivationLoops& activation_loops_for(const DeviceIdentity& device);

}  // namespace ft::cpu
