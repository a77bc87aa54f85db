// The one list of families. Each is defined in the file of its name.

#include "kernels/catalog.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_kernels();

Family upfirdn2d_channels();
Family upfirdn2d_direct();
Family upfirdn2d_tiled();
Family upfirdn2d_two_stage();
Family upfirdn2d_large();
Family upfirdn2d_stock();
Family upfirdn2d_cpu_tiled();
Family upfirdn2d_cpu_stock();

std::vector<Family> builtin_families() {
  return {
      upfirdn2d_channels(), upfirdn2d_direct(), upfirdn2d_tiled(),     upfirdn2d_two_stage(),
      upfirdn2d_large(),    upfirdn2d_stock(),  upfirdn2d_cpu_tiled(), upfirdn2d_cpu_stock(),
  };
}

Sources builtin_sources() {
  Sources sources;
  sources.add(embedded_kernels());
  return sources;
}

}  // namespace ft
