// firtune worker, which tune and verify --refresh start

#include "tuner/worker.hpp"

#include "cli/setup.hpp"
#include "device/cuda/cuda_device.hpp"

namespace ft {

Exit run_worker(const CommonArguments& common) {
  const Catalog catalog = make_catalog(common);
  serve_tuner(catalog, [&] {
    std::unique_ptr<Device> device = open_chosen_device(common, catalog);
    require_compiler(*device);  // else the journal would blame the candidates
    return device;
  });
  return kFine;
}

}  // namespace ft
