// The host's time for Plan::run on a GPU, beside that for a bare cuLaunchKernel of the same kernel.

#include <benchmark/benchmark.h>
#include <firtune/firtune.hpp>

#include <chrono>

#include "device/cuda/compiler.hpp"
#include "device/cuda/cuda_device.hpp"
#include "device/cuda/cuda_plan.hpp"
#include "operators/upfirdn2d.hpp"
#include "selector/builtin_catalog.hpp"

namespace ft {
namespace {

constexpr firtune::Shape kShape{1, 1, 16, 16};

// Few enough that the launch queue never fills, so that no launch waits for the GPU.
template <class Call>
double nanoseconds_per_launch(Device& device, const Call& call) {
  using Clock = std::chrono::steady_clock;
  constexpr int kLaunches = 128;
  device.synchronize();
  const Clock::time_point start = Clock::now();
  for (int i = 0; i < kLaunches; ++i) call();
  return std::chrono::duration<double, std::nano>{Clock::now() - start}.count() / kLaunches;
}

Function load_function(const Device& device, const DeviceOptions& options, const GpuKernel& kernel) {
  int version = 0;
  check(driver().cuDriverGetVersion(&version), "asking after the driver");
  Compiler compiler{options, std::stoi(device.info().identity.architecture.substr(3)), version / 1000};
  return Context::of(0).function({kernel.name, compiler.code(kernel)});
}

// The two take turns. The counters are per launch.
void gpu_run_beside_bare_launch(benchmark::State& state) {
  const Catalog& catalog = builtin_catalog();
  DeviceOptions options{.sources = catalog.sources()};
  options.read_environment();
  const auto device = open_cuda_device(0, options);
  const InContext in{Context::of(0).handle()};
  const Buffer memory = device->allocate(3 << 12);
  const RunArguments run{
      {memory.get(), memory.get() + (1 << 12)}, {memory.get() + (2 << 12)}, nullptr, device->stream()};

  const firtune::Plan plan = firtune::Selector{}.plan(
      firtune::Problem::upfirdn2d({.filter_shape = {4, 4}},
                                  firtune::Tensor::dense(firtune::DType::float32, kShape)),
      firtune::Device::cuda());

  const Upfirdn2d op{.x = {.taps = 4}, .y = {.taps = 4}, .filter = FilterForm::full};
  const Problem problem = Problem::dense(op, DType::float32, Shape{kShape}, Layout::nchw);
  const Config config = catalog.default_config(problem, device->info());
  const Launch launch = catalog.lower(config, problem, device->info()).launches.front();
  const auto& call = std::get<GpuCall>(launch.call);
  const Function function = load_function(*device, options, call.kernel);
  KernelArguments arguments = resolve_bindings(launch, run, nullptr);
  auto addresses = arguments.addresses({});
  auto* const launch_kernel = driver().cuLaunchKernel;

  double bare = 0;
  double planned = 0;
  while (state.KeepRunning()) {
    bare += nanoseconds_per_launch(*device, [&] {
      check(launch_kernel(function.handle, call.grid.x, call.grid.y, call.grid.z, call.block.x, call.block.y,
                          call.block.z, call.shared_bytes, static_cast<CUstream>(run.stream),
                          addresses.data(), nullptr),
            "launching a kernel");
    });
    planned += nanoseconds_per_launch(*device, [&] {
      plan.run({run.inputs[0], run.inputs[1], run.outputs[0], nullptr, run.stream});
    });
  }
  device->synchronize();
  state.SetLabel(to_string(config) + " and " + plan.config());
  state.counters["bare_ns"] = {bare, benchmark::Counter::kAvgIterations};
  state.counters["run_ns"] = {planned, benchmark::Counter::kAvgIterations};
  state.counters["added_ns"] = {planned - bare, benchmark::Counter::kAvgIterations};
}

void on_a_gpu(benchmark::State& state) {
  if (cuda_device_count() == 0) return state.SkipWithError("needs a GPU");
  gpu_run_beside_bare_launch(state);
}
BENCHMARK(on_a_gpu)->Name("gpu_run_beside_bare_launch");

}  // namespace
}  // namespace ft
