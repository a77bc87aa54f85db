// firtune save, through which `python -m firtune.peers` writes its results

#include <iostream>
#include <iterator>

#include "cli/benchmark_commands.hpp"
#include "cli/outputs.hpp"
#include "formats/results.hpp"

namespace ft {

Exit run_save(const SaveArguments& arguments) {
  check_output(arguments.output, "--output", FileKind::results, arguments.inputs);
  if (arguments.check_only) return kFine;
  const std::string text{std::istreambuf_iterator<char>{std::cin}, {}};
  parse_results(text, "standard input");  // which is cut short if its writer was killed
  write_output(arguments.output, text);
  return kFine;
}

}  // namespace ft
