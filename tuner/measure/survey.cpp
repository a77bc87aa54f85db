#include "tuner/measure/survey.hpp"

#include <algorithm>

#include "core/integers.hpp"
#include "kernels/catalog.hpp"
#include "kernels/common/dispatch.hpp"

namespace ft {

std::span<const EmbeddedFile> embedded_measuring();

namespace {

template <int kJob, class T>
void survey_task(const KernelArguments& arguments, std::int64_t index) {
  const auto& p = *static_cast<const SurveyParams*>(arguments.parameters);
  static_cast<Findings*>(arguments.target)[index] =
      survey<kJob, T>(p, index * p.share, std::min<i64>((index + 1) * p.share, survey_items(kJob, p)), 1);
}

CpuCall cpu_call(SurveyJob job, DType dtype, std::int64_t parts) {
  const auto task = with_element(dtype, [&]<class T>(T) {
    if (job == kScan) return &survey_task<kScan, float>;
    return job == kFill ? &survey_task<kFill, T> : &survey_task<kCompare, T>;
  });
  return {task, parts};
}

GpuCall gpu_call(SurveyJob job, DType dtype, std::int64_t parts, std::int64_t share) {
  const std::int64_t threads = std::clamp<std::int64_t>(round_up(share / 16, 32), 32, 256);
  return {.kernel = {.name = "firtune_survey",
                     .file = "tuner/measure/survey_kernel.cuh",
                     .constants = {{"kJob", job}, {"kType", static_cast<int>(dtype)}}},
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

SurveyParams tensor_survey(const Tensor& tensor, void* data, const PlanePattern& pattern) {
  const Shape index = dense_strides(tensor.sizes, Layout::nchw);
  const Shape plane{pattern.per_image, pattern.per_channel, 0, 0};
  const Shape cell{0, 0, tensor.width(), 1};
  const auto order = tensor.layout() == Layout::nchw ? std::array{0, 1, 2, 3} : std::array{0, 2, 3, 1};
  SurveyParams params{
      .data = data, .count = tensor.elements(), .period = pattern.period, .plane_size = tensor.plane_size()};
  for (int i = 0; i < 4; ++i) {
    const int a = order[i];
    params.axes[i] = {tensor.sizes[a], tensor.strides[a], index[a], plane[a], cell[a]};
  }
  return params;
}

Surveyor::Surveyor(Device& device)
    : device_{device},
      most_parts_{std::int64_t{12} * device.info().processors},
      parts_{device.allocate(most_parts_ * static_cast<std::int64_t>(sizeof(Findings)))} {}

Findings Surveyor::run(SurveyJob job, DType dtype, SurveyParams params) {
  const std::int64_t items = survey_items(job, params);
  if (items == 0) return {};
  const bool on_gpu = device_.info().identity.kind == DeviceKind::cuda;
  params.share = std::max<std::int64_t>(ceil_div(items, most_parts_),
                                        std::min<std::int64_t>(items, on_gpu ? 4096 : 32768));
  std::vector<Findings> parts(ceil_div(items, params.share));

  Launch launch{.call = cpu_call(job, dtype, std::ssize(parts)), .parameters = bytes_of(params)};
  if (on_gpu) launch.call = gpu_call(job, dtype, std::ssize(parts), params.share);
  device_.load({.launches = {launch}})->run({.output = parts_.get(), .stream = device_.stream()});
  device_.download(parts.data(), parts_.get(),
                   std::ssize(parts) * static_cast<std::int64_t>(sizeof(Findings)));

  Findings all;
  for (const Findings& part : parts) all.merge(part);
  return all;
}

Findings Surveyor::scan(void* data, std::int64_t bytes) {
  return run(kScan, DType::float32, {.data = data, .count = bytes / 2});
}

}  // namespace ft
