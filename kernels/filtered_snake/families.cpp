// The families of filtered_snake and its backward.

#include "kernels/family.hpp"

namespace ft {

// Each is defined in the file of its name.
Family filtered_snake_warp();
Family filtered_snake_tiled();
Family filtered_snake_cpu_tiled();

// On each device, the default is the first that supports the problem.
std::vector<Family> filtered_snake_families() {
  return {filtered_snake_warp(), filtered_snake_tiled(), filtered_snake_cpu_tiled()};
}

}  // namespace ft
