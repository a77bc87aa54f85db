// firtune worker, which tune and verify --refresh start

#include "tuner/worker.hpp"

#include "cli/setup.hpp"

namespace ft {

Exit run_worker(const CommonArguments& common) {
  const Catalog catalog = make_catalog(common);
  serve_tuner(catalog, [&] { return open_chosen_device(common, catalog); });
  return kFine;
}

}  // namespace ft
