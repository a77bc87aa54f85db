// Any bytes are either refused with an InputError, or read as records.

#include "formats/journal.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

#include "operators/builtin.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const int file = memfd_create("journal", 0);
  if (ftruncate(file, 0) != 0 || pwrite(file, data, size, 0) < 0) std::abort();
  const auto take = [](const ft::JournalRecord& record) {
    if (record.trial.problem.class_label().empty()) std::abort();
  };
  try {
    ft::read_journal("/proc/self/fd/" + std::to_string(file), ft::builtin_operators(), take,
                     [](const std::string&) {});
  } catch (const ft::InputError&) {
    return 0;
  }
  return 0;
}
