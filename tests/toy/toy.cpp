// The toy's operator and reference.

#include "tests/toy/toy.hpp"

#include <cmath>

namespace ft {

std::span<const EmbeddedFile> embedded_toy();

namespace {

Tensors toy_tensors(const std::any& values, DType dtype, const Shape& shape, Layout layout) {
  std::optional<Tensor> bias;
  if (std::any_cast<const Toy&>(values).has_bias) bias = Tensor::dense(DType::float32, {shape[1]});
  return {Tensor::dense(dtype, shape, layout), bias, Tensor::dense(dtype, shape, layout),
          Tensor::dense(DType::uint8, shape, layout), Tensor::dense(DType::float32, {shape[1]})};
}

std::vector<Probe> toy_probes(const Problem& problem) {
  std::vector<Probe> probes;
  for (const std::int64_t length : {3, 1}) {
    Shape shape = problem.shape();
    std::ranges::fill(shape, length);
    probes.push_back({problem.values(), shape});
  }
  return probes;
}

Draw toy_draw(const Problem& /*problem*/, int input, bool holes) {
  if (!holes || input == Toy::kBias) return random_values();
  return random_values_with_holes(64);
}

std::vector<Intervals> toy_run(const Problem& problem, SliceInputs inputs) {
  constexpr double kRoundoff = facts(DType::float32).roundoff;
  const auto& toy = problem.as<Toy>();
  const double bias = toy.has_bias ? inputs[Toy::kBias][0] : 0;
  const auto terms = static_cast<double>(problem.input().batch() * problem.input().plane_size());
  Intervals output;
  Intervals mask;
  Intervals total{{0}, {0}};
  for (const double x : inputs[Toy::kInput]) {
    const double u = toy.gain * x + bias;
    const double u_radius = 3 * kRoundoff * (std::abs(toy.gain * x) + std::abs(bias));
    output.value.push_back(u * std::abs(u));
    output.radius.push_back((2 * std::abs(u) + u_radius) * u_radius + kRoundoff * u * u);
    const bool either = std::isfinite(u) && std::abs(u) < u_radius;
    mask.value.push_back(either ? 127.5 : u > 0 ? 255 : 0);
    mask.radius.push_back(either ? 127.5 : 0);
    total.value[0] += output.value.back();
    total.radius[0] += output.radius.back() + std::min(terms, 1024.0) * kRoundoff * u * u;
  }
  return {output, mask, total};
}

}  // namespace

const Operator& toy_operator() {
  static const Operator op{
      .name = "toy",
      .defaults = Toy{},
      .fields = {Field{.name = "has_bias"}.in(&Toy::has_bias),
                 Field{.name = "gain", .kind = FieldKind::number, .run_time = true}.in(&Toy::gain)},
      .operands = {{.name = "input", .dtypes = {DType::float16, DType::float32}},
                   {.name = "bias",
                    .given_by = "has_bias",
                    .dtypes = {DType::float16, DType::float32},
                    .small = true},
                   {.name = "output", .written = true},
                   {.name = "mask", .written = true},
                   {.name = "total", .written = true}},
      .least_rank = 2,
      .most_rank = 5,
      .tensors = toy_tensors,
      .multiply_adds =
          [](const Problem& problem) { return 2 * static_cast<double>(problem.input().elements()); },
      .class_label = [](const Problem& problem) { return problem.as<Toy>().has_bias ? "bias" : "nobias"; },
      .probes = toy_probes};
  return op;
}

Reference toy_reference() {
  const auto slice_axes = [](const Problem&) {
    const SliceAxes both{.batch = 0, .channel = 1};
    const SliceAxes channel{.channel = 0};
    return std::vector{both, channel, both, both, channel};
  };
  return {.operators = {"toy"}, .slice_axes = slice_axes, .draw = toy_draw, .run = toy_run};
}

Registry registry_with_toy() {
  Registry registry;
  registry.operators.push_back(&toy_operator());
  registry.references.push_back(toy_reference());
  for (Family& family : toy_families()) registry.families.push_back(std::move(family));
  registry.sources.add(embedded_toy());
  return registry;
}

}  // namespace ft
