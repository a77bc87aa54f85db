// Any text is either refused with an InputError, or read as workloads that can be written and read back.

#include "formats/workloads.hpp"

#include <cstdlib>

#include "core/errors.hpp"
#include "operators/builtin.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  std::vector<ft::Workload> workloads;
  try {
    workloads = ft::parse_workloads({data, size}, "fuzz", ft::builtin_operators());
  } catch (const ft::InputError&) {
    return 0;
  }
  const std::vector<ft::Workload> again =
      ft::parse_workloads(to_text(workloads), "written", ft::builtin_operators());
  for (std::size_t i = 0; i < workloads.size(); ++i) {
    if (again.at(i).problem != workloads[i].problem || workloads[i].problem.features().empty()) std::abort();
  }
  return 0;
}
