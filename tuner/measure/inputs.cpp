#include "tuner/measure/inputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <future>
#include <limits>

#include "core/text.hpp"
#include "device/cpu/cpu_device.hpp"
#include "device/cpu/threads.hpp"
#include "kernels/common/dispatch.hpp"
#include "reference/reference.hpp"

namespace ft {
namespace {

constexpr std::int64_t kDouble = sizeof(double);

// From 1/128 to 1 in size, so that even float16 can scale it exactly; of either sign.
double random_value(u64 key) {
  const u64 bits = scramble(scramble(key) + 0x9E3779B97F4A7C15ULL);
  const double size = 0x1p-7 + (1 - 0x1p-7) * static_cast<double>(bits >> 11) * 0x1p-53;
  return (bits & 1) != 0 ? size : -size;
}

// One value in `spacing` is not finite; with 0, none.
double random_value_or_hole(u64 key, u64 spacing) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  constexpr std::array kHoles{std::numeric_limits<double>::quiet_NaN(), kInfinity, -kInfinity};
  const u64 bits = scramble(~scramble(key));
  return spacing > 0 && bits % spacing == 0 ? kHoles[bits / spacing % kHoles.size()] : random_value(key);
}

// So far apart that most outputs have no weight on a hole.
u64 hole_spacing(const Problem& problem) {
  const Terms terms = terms_of(problem);
  return std::max<std::int64_t>(
      3 * std::min(terms.along_y, problem.input.height()) * std::min(terms.along_x, problem.input.width()),
      16);
}

void round_to(DType dtype, std::vector<double>& values) {
  with_element(dtype, [&]<class T>(T) {
    for (double& value : values) value = widen(narrow<T>(static_cast<Accumulator<T>>(value)));
  });
}

PlanePattern pattern_of(const Problem& problem, bool all_distinct) {
  Tensor distinct = problem.input;  // less the axes along which it is expanded
  for (int axis = 0; axis < 4; ++axis) {
    if (distinct.strides[axis] == 0) distinct.sizes[axis] = 1;
  }
  const std::int64_t plane = std::max(problem.input.plane_size(), problem.output.plane_size());
  const std::int64_t prime = plane <= 4096 ? 61 : plane <= 1 << 24 ? 7 : 3;
  // Planes that share memory cannot be scaled apart.
  const bool repeats = !all_distinct && !distinct.may_overlap();
  return {.per_image = distinct.batch() > 1 ? distinct.channels() : 0,
          .per_channel = distinct.channels() > 1 ? 1 : 0,
          .period = repeats ? std::min(prime, distinct.planes()) : distinct.planes()};
}

// A value follows from its address, so that elements which share one agree.
std::vector<double> random_plane(const Tensor& tensor, const PlanePattern& pattern, std::int64_t number,
                                 u64 spacing) {
  const std::int64_t channels = pattern.per_channel == 0 ? 1 : tensor.channels();
  const std::int64_t base = number / channels * tensor.strides[0] + number % channels * tensor.strides[1];
  std::vector<double> values;
  values.reserve(tensor.plane_size());
  for (std::int64_t y = 0; y < tensor.height(); ++y) {
    for (std::int64_t x = 0; x < tensor.width(); ++x) {
      values.push_back(random_value_or_hole(base + y * tensor.strides[2] + x * tensor.strides[3], spacing));
    }
  }
  return values;
}

// Asymmetric, and scaled so that outputs stay near 1 whatever the gain and the length.
std::vector<double> random_filter(const Problem& problem) {
  std::vector<double> filter(problem.filter_taps());
  const double scale = std::visit([](const auto& op) { return op.typical_tap(); }, problem.op);
  for (std::size_t i = 0; i < filter.size(); ++i) filter[i] = scale * random_value(~u64{i});
  return filter;
}

struct PlaneData {
  std::vector<double> input, expected, magnitudes;
};

// How many planes to work on at once.
std::int64_t planes_in_flight(const Problem& problem) {
  constexpr std::int64_t kComfortable = std::int64_t{2} << 30;
  const std::int64_t between = problem.input.height() * problem.output.width();
  const std::int64_t bytes =
      kDouble * (2 * problem.input.plane_size() + 3 * problem.output.plane_size() + between);
  if (bytes > kComfortable && bytes > free_host_bytes()) {
    throw OutOfMemory{fmt::format("the reference needs {} of host memory for one plane, and {} is free",
                                  bytes_text(static_cast<double>(bytes)),
                                  bytes_text(static_cast<double>(free_host_bytes())))};
  }
  return std::clamp<std::int64_t>(kComfortable / bytes, 1, available_threads());
}

}  // namespace

TestData make_test_data(Device& device, const Problem& problem, const KnownAnswer* given, bool holes) {
  const u64 spacing = holes ? hole_spacing(problem) : 0;
  const std::int64_t in_flight = planes_in_flight(problem);
  const std::int64_t in_size = problem.input.plane_size();
  const std::int64_t out_size = problem.output.plane_size();
  const PlanePattern pattern = pattern_of(problem, given != nullptr);
  TestData data{.pattern = pattern,
                .filter = given != nullptr ? given->filter : random_filter(problem),
                .input = device.allocate(pattern.period * in_size * kDouble),
                .expected = device.allocate(pattern.period * out_size * kDouble),
                .magnitudes = device.allocate(pattern.period * out_size * kDouble)};
  round_to(problem.filter_type(), data.filter);

  const auto compute = [&](std::int64_t number) {
    PlaneData plane{{}, std::vector<double>(out_size), std::vector<double>(out_size)};
    if (given != nullptr) {
      plane.input.assign(given->input.begin() + number * in_size,
                         given->input.begin() + (number + 1) * in_size);
    } else {
      plane.input = random_plane(problem.input, pattern, number, spacing);
    }
    round_to(problem.dtype(), plane.input);
    run_reference(problem, data.filter, {plane.input, plane.expected, plane.magnitudes});
    return plane;
  };
  const auto policy = in_size + out_size > 16384 ? std::launch::async : std::launch::deferred;
  for (std::int64_t first = 0; first < pattern.period; first += in_flight) {
    std::vector<std::future<PlaneData>> planes;
    for (std::int64_t i = first; i < std::min(first + in_flight, pattern.period); ++i) {
      planes.push_back(std::async(policy, compute, i));
    }
    for (std::int64_t i = 0; i < std::ssize(planes); ++i) {
      const PlaneData plane = planes[i].get();
      const auto upload = [&](const Buffer& target, const std::vector<double>& values) {
        const std::int64_t bytes = std::ssize(values) * kDouble;
        device.upload(target.get() + (first + i) * bytes, values.data(), bytes);
      };
      upload(data.input, plane.input);
      upload(data.expected, plane.expected);
      upload(data.magnitudes, plane.magnitudes);
    }
  }
  return data;
}

std::int64_t test_data_bytes(const Problem& problem) {
  return pattern_of(problem, false).period * (problem.input.plane_size() + 2 * problem.output.plane_size()) *
         kDouble;
}

}  // namespace ft
