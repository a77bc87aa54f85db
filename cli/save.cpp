// firtune save, through which `python -m firtune.peers` writes its results

#include <iostream>
#include <iterator>

#include "cli/benchmark_commands.hpp"
#include "cli/outputs.hpp"

namespace ft {

Exit run_save(const SaveArguments& arguments) {
  check_output(arguments.output, "--output", FileKind::results, arguments.inputs);
  if (!arguments.check_only)
    write_output(arguments.output, std::string{std::istreambuf_iterator<char>{std::cin}, {}});
  return kFine;
}

}  // namespace ft
