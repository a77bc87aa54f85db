// The families of bias_act and its backward.

#include "kernels/family.hpp"

namespace ft {

// Each is defined in the file of its name.
Family bias_act_direct();
Family bias_act_cpu_tiled();

std::vector<Family> bias_act_families() { return {bias_act_direct(), bias_act_cpu_tiled()}; }

}  // namespace ft
