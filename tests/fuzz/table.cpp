// Any text is either refused with an InputError, or read as a table that can be written and read back.

#include "formats/table.hpp"

#include <cstdlib>

#include "core/errors.hpp"
#include "operators/builtin.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  ft::Table table;
  try {
    table = ft::parse_table({data, size}, "fuzz", ft::builtin_operators());
  } catch (const ft::InputError&) {
    return 0;
  }
  const std::string text = to_text(table);
  if (to_text(ft::parse_table(text, "written", ft::builtin_operators())) != text) std::abort();
  return 0;
}
