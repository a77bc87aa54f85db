// What every operator tells the rest of firtune about itself.
#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "core/tensor.hpp"

namespace ft {

struct OperandShapes {
  Shape input;
  Shape output;
};

// A small relative of a problem, on which a winner must be right too.
template <class Op>
struct Probe {
  Op op;
  Shape shape;
};

// Throughout, `shape` is the forward's input, also for a backward operator.
template <class Op>
concept OperatorKind = requires(const Op& op, const Shape& shape, DType dtype) {
  { op.name() } -> std::same_as<std::string_view>;
  { op.is_backward() } -> std::same_as<bool>;
  // Throws InputError where the fields make no sense for this shape and type.
  { op.operand_shapes(shape, dtype) } -> std::same_as<OperandShapes>;
  { op.filter_taps() } -> std::same_as<std::int64_t>;
  { op.filter_type() } -> std::same_as<DType>;
  // A size for random taps under which outputs are about as large as inputs.
  { op.typical_tap() } -> std::same_as<double>;
  // The fields that must match in a lookup, as a short label.
  { op.class_label(shape) } -> std::same_as<std::string>;
  // What, besides the sizes, makes two problems of one class near each other. Logarithmic.
  { op.features(shape) } -> std::same_as<std::vector<double>>;
  { op.probes(shape) } -> std::same_as<std::vector<Probe<Op>>>;
};

}  // namespace ft
