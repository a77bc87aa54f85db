// The list of CPU families. Each is defined beside its kernel.

#include "kernels/family.hpp"

namespace ft {

Family cpu_channels();
Family cpu_rows();

Family upfirdn2d_cpu_tiled();
Family upfirdn2d_cpu_stock();

Family resize_cpu_nearest();
Family resize_cpu_gather_long();
Family resize_cpu_stock();

std::vector<Family> cpu_families() {
  return {cpu_channels(),       upfirdn2d_cpu_tiled(),    cpu_rows(),        upfirdn2d_cpu_stock(),
          resize_cpu_nearest(), resize_cpu_gather_long(), resize_cpu_stock()};
}

}  // namespace ft
