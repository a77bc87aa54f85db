// firtune report

#include <fmt/format.h>

#include "cli/benchmark_commands.hpp"
#include "cli/console.hpp"
#include "cli/outputs.hpp"
#include "core/files.hpp"
#include "core/text.hpp"
#include "reports/page.hpp"
#include "reports/peers_chart.hpp"

namespace ft {

Exit run_report(const ReportArguments& arguments) {
  const Evidence evidence = gather_evidence(arguments.files, tell);
  const bool chart = lower_case(arguments.output).ends_with(".svg");
  check_output(arguments.output, "--output", chart ? FileKind::chart : FileKind::page, evidence.files);
  write_output(arguments.output, chart ? to_peers_chart(evidence) : to_page(evidence));
  if (is_stream(arguments.output)) return kFine;
  print(fmt::format("The {} is at {}\n", chart ? "chart" : "report",
                    std::filesystem::absolute(arguments.output).lexically_normal().string()));
  return kFine;
}

}  // namespace ft
