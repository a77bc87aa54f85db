#include "device/cpu/affinity.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "device/fork.hpp"

namespace ft {
namespace {

// Wheels bring copies of their own, such as libgomp-a34b3233.so.1. The empty name is the program itself.
std::vector<std::string> openmp_libraries() {
  const NoFork no_fork;  // a child would inherit the loader's lock
  std::vector<std::string> paths{""};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* found) {
        if (std::filesystem::path{library->dlpi_name}.filename().string().find("omp") != std::string::npos)
          static_cast<std::vector<std::string>*>(found)->emplace_back(library->dlpi_name);
        return 0;
      },
      &paths);
  return paths;
}

// None unless the library is an OpenMP runtime that binds its threads.
std::vector<cpu_set_t> places_of(const std::string& path) {
  const std::unique_ptr<void, int (*)(void*)> library{
      dlopen(path.empty() ? nullptr : path.c_str(), RTLD_LAZY | RTLD_NOLOAD), dlclose};
  if (!library) return {};
  const auto binds = reinterpret_cast<int (*)()>(dlsym(library.get(), "omp_get_proc_bind"));
  const auto count = reinterpret_cast<int (*)()>(dlsym(library.get(), "omp_get_num_places"));
  const auto size = reinterpret_cast<int (*)(int)>(dlsym(library.get(), "omp_get_place_num_procs"));
  const auto list = reinterpret_cast<void (*)(int, int*)>(dlsym(library.get(), "omp_get_place_proc_ids"));
  if (binds == nullptr || count == nullptr || size == nullptr || list == nullptr || binds() == 0) return {};

  std::vector<cpu_set_t> places(count());
  for (int place = 0; place < std::ssize(places); ++place) {
    std::vector<int> cpus(size(place));
    list(place, cpus.data());
    for (const int cpu : cpus) CPU_SET(cpu, &places[place]);
  }
  return places;
}

}  // namespace

std::optional<cpu_set_t> process_cpus() {
  cpu_set_t all;
  cpu_set_t of_main;
  if (sched_getaffinity(0, sizeof all, &all) != 0 || sched_getaffinity(getpid(), sizeof all, &of_main) != 0)
    return {};
  CPU_OR(&all, &all, &of_main);
  for (const std::string& path : openmp_libraries()) {
    const std::vector<cpu_set_t> places = places_of(path);
    // The main thread is OpenMP's first. Anywhere but on the first place, the program has put it there
    // itself.
    if (places.empty() || !CPU_EQUAL(&places.front(), &of_main)) continue;
    for (const cpu_set_t& place : places) CPU_OR(&all, &all, &place);
  }
  return all;
}

}  // namespace ft
