// firtune report

#include <fmt/format.h>

#include "cli/benchmark_commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "core/text.hpp"
#include "reports/page.hpp"
#include "reports/peers_chart.hpp"

namespace ft {

Exit run_report(const ReportArguments& arguments) {
  const Evidence evidence = gather_evidence(arguments.files, tell);
  check_output(arguments.output, "--output", evidence.files);
  const bool chart = lower_case(arguments.output).ends_with(".svg");
  write_file_atomically(arguments.output, chart ? to_peers_chart(evidence) : to_page(evidence),
                        Durability::synced);
  print(fmt::format("The {} is at {}\n", chart ? "chart" : "report",
                    std::filesystem::absolute(arguments.output).lexically_normal().string()));
  return kFine;
}

}  // namespace ft
