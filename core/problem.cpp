#include "core/problem.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "core/errors.hpp"

namespace ft {
namespace {

double log_of(std::int64_t value) { return std::log2(static_cast<double>(std::max<std::int64_t>(value, 1))); }

// `tensor` as a window into a slightly larger one, at the least alignment.
Tensor loosened(const Tensor& tensor, Layout layout) {
  Shape outer = tensor.sizes;
  outer[2] += 1;
  outer[3] += 3;
  return tensor.with_strides(dense_strides(outer, layout), "strides")
      .with_alignment(size_of(tensor.dtype), "alignment");
}

}  // namespace

Problem Problem::dense(const Operator& op, DType dtype, const Shape& shape, Layout layout) {
  check_shape(shape, "shape");
  const auto [input, output] = std::visit([&](const auto& o) { return o.operand_shapes(shape, dtype); }, op);
  check_shape(input == shape ? output : input, "shape after resampling");
  return {op, Tensor::dense(dtype, input, layout), Tensor::dense(dtype, output, layout)};
}

void Problem::set_output_strides(const Shape& strides, std::string_view field) {
  const Tensor strided = output.with_strides(strides, field);
  if (strided.may_overlap()) {
    throw InputError{{.field = std::string{field},
                      .value = to_string(strides),
                      .expected = fmt::format("strides that give each element of a {} output its own address",
                                              to_string(output.sizes)),
                      .remedy = "Write to a dense tensor, or to a slice of one."}};
  }
  output = strided;
}

std::string_view Problem::op_name() const {
  return std::visit([](const auto& o) { return o.name(); }, op);
}

const Shape& Problem::shape() const {
  return std::visit([](const auto& o) { return o.is_backward(); }, op) ? output.sizes : input.sizes;
}

Layout Problem::layout() const { return output.plane_size() > 1 ? output.layout() : input.layout(); }

std::int64_t Problem::filter_taps() const {
  return std::visit([](const auto& o) { return o.filter_taps(); }, op);
}

DType Problem::filter_type() const {
  return std::visit([](const auto& o) { return o.filter_type(); }, op);
}

std::string Problem::class_label() const {
  return fmt::format("{}/{}-{}-{}", op_name(),
                     std::visit([&](const auto& o) { return o.class_label(shape()); }, op),
                     facts(dtype()).name, name_of(layout()));
}

std::vector<double> Problem::features() const {
  std::vector<double> result = std::visit([&](const auto& o) { return o.features(shape()); }, op);
  const int inner = layout() == Layout::nhwc ? 1 : 3;
  // The number of planes matters least: it changes how many blocks there are, not what one does.
  result.insert(result.end(),
                {log_of(input.planes()) / 2, log_of(shape()[2]), log_of(shape()[3]), log_of(shape()[inner]),
                 log_of(input.vector_bytes(inner)), log_of(output.vector_bytes(inner))});
  return result;
}

std::vector<Problem> Problem::probes() const {
  std::vector<Problem> result;
  std::visit(
      [&](const auto& o) {
        for (const auto& probe : o.probes(shape())) {
          result.push_back(dense(probe.op, dtype(), probe.shape, layout()));
        }
      },
      op);
  Problem loose = result.front();
  loose.input = loosened(loose.input, layout());
  loose.output = loosened(loose.output, layout());
  result.push_back(loose);
  return result;
}

}  // namespace ft
