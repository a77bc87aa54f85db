// firtune report

#include <fmt/core.h>

#include "cli/benchmark_commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "reports/page.hpp"

namespace ft {

Exit run_report(const ReportArguments& arguments) {
  const Evidence evidence = gather_evidence(arguments.files, tell);
  check_output(arguments.output, "--output", evidence.files);
  write_file_atomically(arguments.output, to_page(evidence), Durability::synced);
  print(fmt::format("The report is at {}\n",
                    std::filesystem::absolute(arguments.output).lexically_normal().string()));
  return kFine;
}

}  // namespace ft
