#include "tuner/measure/passes.hpp"

#include <algorithm>

#include "core/arithmetic.hpp"
#include "kernels/catalog.hpp"
#include "kernels/common/dispatch.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_measuring();

namespace {

template <int kPass, class T>
void pass_task(const KernelArguments& arguments, std::int64_t index) {
  const auto& p = arguments.params<PassParams>();
  arguments.pointer<Findings>(0)[index] =
      do_pass<kPass, T>(p, index * p.share, std::min<i64>((index + 1) * p.share, pass_items(kPass, p)), 1);
}

CpuCall cpu_call(Pass pass, DType dtype, std::int64_t parts) {
  const auto task = with_any_element(dtype, [&]<class T>(T) {
    if (pass == kScan) return &pass_task<kScan, float>;
    return pass == kFill ? &pass_task<kFill, T> : &pass_task<kCompare, T>;
  });
  return {task, parts};
}

GpuCall gpu_call(Pass pass, DType dtype, std::int64_t parts, std::int64_t share) {
  const std::int64_t threads = std::clamp<std::int64_t>(round_up(share / 16, 32), 32, 256);
  return {.kernel = {.name = "firtune_check",
                     .file = "tuner/measure/pass_kernel.cuh",
                     .constants = {{"kPass", pass}, {"kType", static_cast<int>(dtype)}}},
          .grid = {parts},
          .block = {threads},
          .shared_bytes = threads * static_cast<std::int64_t>(sizeof(Findings))};
}

}  // namespace

Sources measuring_sources() {
  Sources sources = builtin_sources();
  sources.add(embedded_measuring());
  return sources;
}

PassRunner::PassRunner(Device& device)
    : device_{device},
      most_parts_{std::int64_t{12} * device.info().processors},
      parts_{device.allocate(most_parts_ * static_cast<std::int64_t>(sizeof(Findings)))} {}

Findings PassRunner::run(Pass pass, DType dtype, PassParams params) {
  const std::int64_t items = pass_items(pass, params);
  if (items == 0) return {};
  const bool on_gpu = device_.info().identity.kind == DeviceKind::cuda;
  params.share = std::max<std::int64_t>(ceil_div(items, most_parts_),
                                        std::min<std::int64_t>(items, on_gpu ? 4096 : 32768));
  std::vector<Findings> parts(ceil_div(items, params.share));

  Launch launch{.call = cpu_call(pass, dtype, std::ssize(parts)),
                .arguments = {Binding::output()},
                .parameters = bytes_of(params)};
  if (on_gpu) launch.call = gpu_call(pass, dtype, std::ssize(parts), params.share);
  device_.load({.launches = {launch}})->run({.outputs = {parts_.get()}, .stream = device_.stream()});
  device_.download(parts.data(), parts_.get(),
                   std::ssize(parts) * static_cast<std::int64_t>(sizeof(Findings)));

  Findings all;
  for (const Findings& part : parts) all.merge(part);
  return all;
}

Findings PassRunner::scan(void* data, std::int64_t bytes, u64 poison) {
  return run(kScan, DType::float32, {.data = data, .count = bytes, .poison = poison});
}

}  // namespace ft
