// One call of an operator, less the pointers and the values.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "core/interpolate.hpp"
#include "core/tensor.hpp"
#include "core/upfirdn2d.hpp"

namespace ft {

using Operator = std::variant<Upfirdn2d, Interpolate>;

// Valid by construction: make one with `dense`, then describe operands that are not.
struct Problem {
  Operator op;
  Tensor input;  // the tensor that is read; for a backward, the gradient that comes in
  Tensor output;

  // `shape` is the forward's input. Throws InputError.
  static Problem dense(const Operator& op, DType dtype, const Shape& shape, Layout layout);
  // Refuses strides under which two outputs could share an address.
  void set_output_strides(const Shape& strides, std::string_view field);

  template <class Op>
  [[nodiscard]] const Op& as() const {
    return std::get<Op>(op);
  }

  [[nodiscard]] std::string_view op_name() const;
  [[nodiscard]] DType dtype() const { return input.dtype; }
  [[nodiscard]] const Shape& shape() const;
  [[nodiscard]] Layout layout() const;
  [[nodiscard]] bool empty() const { return output.elements() == 0; }
  [[nodiscard]] std::int64_t filter_taps() const;
  [[nodiscard]] DType filter_type() const;
  // The least that a call moves through memory.
  [[nodiscard]] std::int64_t bytes() const { return input.bytes() + output.bytes(); }

  // Problems with one label can share a table entry; `features` says how near they are.
  [[nodiscard]] std::string class_label() const;
  [[nodiscard]] std::vector<double> features() const;
  // Small, odd and misaligned problems of the same kind.
  [[nodiscard]] std::vector<Problem> probes() const;

  bool operator==(const Problem&) const = default;
};

template <class Op>
bool holds(const Problem& problem) {
  return std::holds_alternative<Op>(problem.op);
}

}  // namespace ft
