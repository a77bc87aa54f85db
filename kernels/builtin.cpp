// The list of GPU families. Each is defined beside its kernel.

#include "kernels/catalog.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_kernels();
std::vector<Family> cpu_families();

Family upfirdn2d_channels();
Family upfirdn2d_direct();
Family upfirdn2d_tiled();
Family upfirdn2d_two_stage();
Family upfirdn2d_tensor_core();
Family upfirdn2d_large();
Family upfirdn2d_stock();

Family resize_nearest();
Family resize_gather_two_stage();
Family resize_gather_patch();
Family resize_gather_long();
Family resize_march();
Family resize_march_two_stage();
Family resize_atomic_float32();
Family resize_stock();

std::vector<Family> builtin_families() {
  std::vector<Family> families{upfirdn2d_channels(),     upfirdn2d_direct(),      upfirdn2d_tensor_core(),
                               upfirdn2d_two_stage(),    upfirdn2d_tiled(),       upfirdn2d_large(),
                               upfirdn2d_stock(),        resize_nearest(),        resize_gather_two_stage(),
                               resize_march_two_stage(), resize_march(),          resize_gather_patch(),
                               resize_gather_long(),     resize_atomic_float32(), resize_stock()};
  for (Family& family : cpu_families()) families.push_back(std::move(family));
  return families;
}

Sources builtin_sources() {
  Sources sources;
  sources.add(embedded_kernels());
  return sources;
}

}  // namespace ft
