#include "tuner/measure/checker.hpp"

#include <fmt/format.h>

#include "core/text.hpp"
#include "device/range.hpp"
#include "reference/reference.hpp"

namespace ft {
namespace {

Limit limit_of(const ErrorBound& bound) { return {bound.of_value, bound.of_magnitude, bound.absolute}; }

const Problem& if_it_fits(Device& device, const Problem& problem, std::int64_t reserve) {
  require_free(device, Checker::bytes_for(problem) + reserve);
  return problem;
}

std::string position(const Shape& sizes, std::int64_t index) {
  Shape at{};
  for (int axis = 3; axis >= 0; --axis) {
    at[axis] = index % sizes[axis];
    index /= sizes[axis];
  }
  return to_string(at);
}

}  // namespace

void require_free(Device& device, std::int64_t bytes) {
  constexpr std::int64_t kSurelyFree = 1 << 20;
  if (bytes <= kSurelyFree) return;
  if (const std::int64_t free = device.free_bytes(); bytes > free) {
    throw OutOfMemory{fmt::format("it needs {} of memory, and the device has {} free",
                                  bytes_text(static_cast<double>(bytes)),
                                  bytes_text(static_cast<double>(free)))};
  }
}

std::int64_t Checker::bytes_for(const Problem& problem) {
  const std::int64_t operands = (problem.input.span() + problem.output.span()) * size_of(problem.dtype());
  return operands + test_data_bytes(problem);
}

Checker::Checker(Device& device, const Problem& problem, const CheckOptions& options, std::int64_t reserve)
    : device_{device},
      problem_{if_it_fits(device, problem, reserve)},
      options_{options},
      data_{problem.empty() ? TestData{} : make_test_data(device, problem, options.given, options.holes)},
      surveyor_{device},
      input_{device, problem.input, options.guard_bytes},
      filter_{device, problem.filter_type(), problem.filter_taps(), options.guard_bytes,
              size_of(problem.filter_type())},
      output_{device, problem.output, options.guard_bytes},
      against_reference_{tensor_survey(problem.output, output_.data(), data_.pattern)} {
  against_reference_.values = reinterpret_cast<const double*>(data_.expected.get());
  against_reference_.magnitudes = reinterpret_cast<const double*>(data_.magnitudes.get());
  against_reference_.strict = limit_of(error_bound(problem));
  against_reference_.loose = limit_of(low_precision_bound(problem));
  write_inputs(kInputPoison);
}

void Checker::write_inputs(std::uint16_t surroundings) {
  device_.fill(input_.memory.get(), surroundings, input_.bytes);
  SurveyParams fill = tensor_survey(problem_.input, input_.data(), data_.pattern);
  fill.values = reinterpret_cast<const double*>(data_.input.get());
  surveyor_.run(kFill, problem_.dtype(), fill);

  device_.fill(filter_.memory.get(), surroundings, filter_.bytes);
  const std::vector<float> narrow{data_.filter.begin(), data_.filter.end()};
  const void* taps = problem_.filter_type() == DType::float64 ? static_cast<const void*>(data_.filter.data())
                                                              : narrow.data();
  device_.upload(filter_.data(), taps, std::ssize(narrow) * size_of(problem_.filter_type()));
  inputs_digest_ = inputs_digest();
}

u64 Checker::inputs_digest() {
  return surveyor_.scan(input_.memory.get(), input_.bytes).digest +
         surveyor_.scan(filter_.memory.get(), filter_.bytes).digest;
}

Checker::Run Checker::run(const Plan& plan, const SurveyParams& comparison) {
  require_free(device_, plan.workspace_bytes());
  std::optional<Guarded> workspace;
  if (plan.workspace_bytes() > 0) {
    workspace.emplace(device_, DType::float16, plan.workspace_bytes() / 2, options_.guard_bytes);
    device_.fill(workspace->memory.get(), kOutputPoison, workspace->bytes);
  }
  device_.fill(output_.memory.get(), kOutputPoison, output_.bytes);
  plan.run(
      {input_.data(), filter(), output_.data(), workspace ? workspace->data() : nullptr, device_.stream()});

  Run result{surveyor_.run(kCompare, problem_.dtype(), comparison), {}};
  if (const Findings stray = surveyor_.scan(output_.memory.get(), output_.bytes); stray.failed > 0) {
    result.stray_write = fmt::format("outside the output, at offset {} from its first element",
                                     floor_div(2 * stray.first - output_.first, size_of(problem_.dtype())));
  }
  if (workspace) {
    device_.fill(workspace->data(), kOutputPoison, plan.workspace_bytes());
    if (surveyor_.scan(workspace->memory.get(), workspace->bytes).failed > 0)
      result.stray_write = "outside the workspace";
  }
  if (inputs_digest() != inputs_digest_) {
    result.stray_write = "to the input or the filter";
    write_inputs(kInputPoison);
  }
  return result;
}

Outcome Checker::judge(const Plan& plan, const SurveyParams& comparison) {
  const Range range{range_name("check", problem_, plan.label())};
  const auto [found, stray_write] = run(plan, comparison);
  output_digest_ = found.digest;
  Outcome outcome{.error = found.worst, .resources = plan.resources()};
  if (!stray_write.empty()) {
    outcome.status = Status::bad_write;
    outcome.reason = "wrote " + stray_write;
    return outcome;
  }
  if (found.failed == 0) return outcome;

  std::string what = "differ by more than the bound";
  outcome.status = Status::wrong;
  if (found.unwritten > 0) {
    outcome.status = Status::unwritten;
    what = "are wrong or were never written";
  } else if (found.not_finite > 0) {
    // If the NaNs go when the input has zeros around it, they came from there.
    write_inputs(0);
    const bool from_outside = run(plan, comparison).output.not_finite < found.not_finite;
    write_inputs(kInputPoison);
    outcome.status = from_outside ? Status::bad_read : Status::not_finite;
    what = from_outside ? "took in a value from outside the input" : "are wrong or not finite";
  } else if (found.gross == 0) {
    outcome.status = Status::inexact;
    what = fmt::format("lose precision, by up to {:.3g} times the bound", found.worst);
  }
  outcome.reason = fmt::format("{} of {} outputs {}; the first, at {}, is {} and should be {}", found.failed,
                               problem_.output.elements(), what, position(problem_.output.sizes, found.first),
                               found.value, found.expected);
  if (options_.holes) outcome.reason = "with infinities and NaNs in the input, " + outcome.reason;
  return outcome;
}

Outcome Checker::check(const Plan& plan) { return judge(plan, against_reference_); }

Outcome Checker::check_twice(const Plan& plan) {
  Outcome first = check(plan);
  if (!first.ok()) return first;
  const u64 first_digest = output_digest_;
  Outcome second = check(plan);
  if (second.ok() && output_digest_ != first_digest) {
    second.status = Status::unstable;
    second.reason = "a second run on the same input gave other bits";
  }
  return second;
}

Outcome Checker::check_answer(const Plan& plan, bool rough) {
  const KnownAnswer& answer = *options_.given;
  const auto bytes = static_cast<std::int64_t>(answer.expected.size() * sizeof(double));
  const Buffer expected = device_.allocate(bytes);
  device_.upload(expected.get(), answer.expected.data(), bytes);
  SurveyParams comparison = against_reference_;
  comparison.values = reinterpret_cast<const double*>(expected.get());
  comparison.strict = {facts(problem_.dtype()).roundoff, 0, answer.tolerance};
  comparison.loose.absolute += answer.tolerance;
  if (!rough) comparison.loose = comparison.strict;
  Outcome outcome = judge(plan, comparison);
  if (!outcome.ok()) outcome.reason = "against the known answer, " + outcome.reason;
  return outcome;
}

}  // namespace ft
