// The list of CPU families. Each is defined beside its kernel.

#include "kernels/family.hpp"

namespace ft {

Family upfirdn2d_cpu_tiled();
Family upfirdn2d_cpu_stock();

Family resize_cpu_nearest();
Family resize_cpu_gather();
Family resize_cpu_stock();

std::vector<Family> cpu_families() {
  return {upfirdn2d_cpu_tiled(), upfirdn2d_cpu_stock(), resize_cpu_nearest(), resize_cpu_gather(),
          resize_cpu_stock()};
}

}  // namespace ft
