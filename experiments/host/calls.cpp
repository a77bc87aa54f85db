// What libfirtune's calls cost the host, through the public API.

#include <benchmark/benchmark.h>
#include <firtune/firtune.hpp>

#include <array>

#include "device/range.hpp"

namespace {

firtune::Problem blur(const firtune::Shape& shape) {
  firtune::Upfirdn2d op;
  op.filter_shape = {4, 4};
  op.padding = {2, 1, 2, 1};
  return firtune::Problem::upfirdn2d(op, firtune::Tensor::dense(firtune::DType::float32, shape));
}

// Selector::plan for a problem that it has seen, among a hundred others; and the release of the plan.
void repeated_lookup(benchmark::State& state) {
  const firtune::Selector selector;
  for (int width = 1; width <= 100; ++width) {
    benchmark::DoNotOptimize(selector.plan(blur({4, 3, 64, width}), firtune::Device::cpu()));
  }
  const firtune::Problem problem = blur({4, 3, 64, 64});
  while (state.KeepRunning()) benchmark::DoNotOptimize(selector.plan(problem, firtune::Device::cpu()));
}
BENCHMARK(repeated_lookup);

// The same through the general entry point, from a problem's handle.
void repeated_lookup_by_handle(benchmark::State& state) {
  const firtune_operand input{.struct_size = sizeof input,
                              .name = "input",
                              .rank = 4,
                              .sizes = {4, 3, 64, 64},
                              .strides = {12288, 4096, 64, 1}};
  firtune_selector* selector = nullptr;
  firtune_problem* problem = nullptr;
  firtune_selector_create(nullptr, &selector);
  firtune_problem_create("upfirdn2d", nullptr, 0, &input, 1, &problem);
  while (state.KeepRunning()) {
    firtune_plan* plan = nullptr;
    if (firtune_plan_problem(selector, problem, FIRTUNE_CPU, nullptr, &plan) != FIRTUNE_OK)
      state.SkipWithError(firtune_last_error());
    firtune_plan_release(plan);
  }
  firtune_problem_destroy(problem);
  firtune_selector_destroy(selector);
}
BENCHMARK(repeated_lookup_by_handle);

// Plan::run with all of its checks, and the arithmetic of one output.
void cpu_run_of_one_output(benchmark::State& state) {
  const firtune::Plan plan = firtune::Selector{}.plan(blur({1, 1, 1, 1}), firtune::Device::cpu());
  alignas(16) const std::array<float, 16> values{};
  alignas(16) std::array<float, 4> output{};
  while (state.KeepRunning()) plan.run({values.data(), values.data(), output.data()});
}
BENCHMARK(cpu_run_of_one_output);

void nvtx_range(benchmark::State& state) {
  const std::string name = "range";
  while (state.KeepRunning()) const ft::Range range{name};
}
BENCHMARK(nvtx_range);

}  // namespace
