#include "reference/reference.hpp"

#include <algorithm>

namespace ft {

Terms terms_of(const Problem& problem) {
  return std::visit([&](const auto& op) { return terms(op, problem); }, problem.op);
}

void run_reference(const Problem& problem, std::span<const double> filter, const ReferencePlane& plane) {
  std::visit([&](const auto& op) { run_reference(op, problem, filter, plane); }, problem.op);
}

ErrorBound error_bound(const Problem& problem) {
  const Terms terms = terms_of(problem);
  const auto roundings =
      static_cast<double>(std::min<std::int64_t>(terms.along_y + terms.along_x + 64, 1024));
  return {.of_value = facts(problem.dtype()).roundoff,
          .of_magnitude = roundings * facts(accumulator(problem.dtype())).roundoff,
          .absolute = facts(problem.dtype()).smallest_step};
}

ErrorBound low_precision_bound(const Problem& problem) {
  const Terms terms = terms_of(problem);
  const DTypeFacts sum = facts(problem.dtype() == DType::bfloat16 ? DType::bfloat16 : DType::float16);
  const double roundings = static_cast<double>(terms.along_y) * static_cast<double>(terms.along_x) + 2;
  return {.of_value = sum.roundoff,
          .of_magnitude = roundings * sum.roundoff,
          .absolute = roundings * sum.smallest_step};
}

}  // namespace ft
